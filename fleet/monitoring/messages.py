"""What a notification says: what has happened, what is needed, and the command for it. No I/O."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from board.cards import State
from board.events import CARD_CHANGE, CardMoved, RunFinished
from board.evidence import Grade, verdict
from fleet.formatting import count, escape_controls, listed, one_line
from fleet.views import CardView
from fleet.views.event_text import headline
from fleet.views.groups import GroupView, apart
from fleet.views.review_queue import urgency
from fleet.views.run_ending import ending
from mcp_servers.redaction import Redactor

# Discord refuses a message of over 2,000 characters, and escaping adds some.
MAX_CHARS = 1500
_REASON_CHARS = 400
_TITLE_CHARS = 60
_IDS_A_GRADE = 5
_APART_FROM_A_GROUP = 2

# Mentions start with @ or <, as in @everyone, @**all**, <!channel> and <users/all>. An entity could
# spell either, and a Markdown link could hide where it leads.
_MARKUP = re.compile(r"[@<](?=\S)|&(?=#?\w+;)|\](?=\()")
_ZERO_WIDTH_SPACE = "\u200b"


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    body: str
    needs_person: bool = False


@dataclass(frozen=True, slots=True)
class Writer:
    project: str
    cards: Mapping[str, CardView]
    redactor: Redactor

    def news(self, moves: Sequence[CardMoved]) -> Message | None:
        """One message for a burst of events. None if a person has since dealt with all of them."""
        latest = {move.card: move for move in moves}
        current = {
            view.id: move
            for card_id, move in latest.items()
            if (view := self.cards.get(card_id or "")) and not _is_dealt_with(move, view)
        }
        if not (views := [self.cards[card_id] for card_id in current]):
            return None
        singles, groups = apart(views)
        items = [self._card(view, _verb(current[view.id])) for view in _needy_first(singles)]
        for group in groups:
            verbs = Counter(current[view.id].type.removeprefix(CARD_CHANGE) for view in group.cards)
            items += self._group(group, ", ".join(f"{n:,} {verb}" for verb, n in verbs.items()))
        needy = sum(view.needs_person for view in views)
        title = f"news of {count(len(views), 'card')}"
        if needy:
            title = f"{count(needy, 'card')} {'needs' if needy == 1 else 'need'} you"
        return self._message(title, [], items, needs_person=bool(needy))

    def digest(self, end: RunFinished, ids: Collection[str]) -> Message:
        """What has become of the run's cards: the landed ones by grade, then those that wait."""
        views = [view for view in self.cards.values() if view.id in ids]
        singles, groups = apart(views)
        how = ending(end)
        head = [self._quoted(how.detail, _REASON_CHARS)] if how.detail else []
        head += [
            f"{len(cards):,} {grade}: {listed(cards, _IDS_A_GRADE)}"
            for grade, cards in _by_grade(singles).items()
        ]
        waiting = [view for view in singles if view.needs_person and not _is_routine(view)]
        items = [self._card(view, view.stage) for view in sorted(waiting, key=_stuck_first)]
        for group in groups:
            grades = ", ".join(f"{len(c):,} {grade}" for grade, c in _by_grade(group.cards).items())
            items += self._group(group, "; ".join(filter(None, [group.in_brief, grades])))
        if step := _next_step(views):
            head.append(f"Next: {step}")
        needs_person = bool(end.exit_code) or any(view.needs_person for view in views)
        return self._message(how.title.lower(), head, items, needs_person=needs_person)

    def _card(self, view: CardView, state: str) -> str:
        title = self._quoted(view.card.spec.title, _TITLE_CHARS)
        name = view.id if title == view.id else f"{view.id} ({title})"
        reason = f": {self._quoted(view.reason, _REASON_CHARS)}" if view.reason else ""
        return _with_step(f"{name}: {state}{reason}", view.next_step)

    def _group(self, group: GroupView, progress: str) -> Iterator[str]:
        """One line, and the first few cards that it cannot speak for."""
        step = group.next_step or (group.to_look_at and f"fleet list --group {group.name}")
        yield _with_step(f"Group {group.name}: {progress}", step or None)
        yield from (self._card(view, view.stage) for view in group.to_look_at[:_APART_FROM_A_GROUP])

    def _quoted(self, text: str, width: int) -> str:
        # A secret that was cut in two could not be redacted.
        return one_line(escape_controls(self.redactor.redact(text)), width)

    def _message(
        self, title: str, head: Sequence[str], items: Sequence[str], *, needs_person: bool
    ) -> Message:
        parts = ["\n".join(head)] if head else []
        room = MAX_CHARS - sum(map(len, parts))
        for place, item in enumerate(items):
            if (room := room - len(item) - 2) < 0:
                parts.append(f"And {len(items) - place:,} more: fleet status")
                break
            parts.append(item)
        title = f"fleet in {self._quoted(self.project, _TITLE_CHARS)}: {title}"
        body = "\n\n".join(parts) or "Next: fleet status"
        return Message(without_mentions(title), without_mentions(body), needs_person)


def without_mentions(text: str) -> str:
    """It reads the same, and no chat service finds a mention in it."""
    return _MARKUP.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


def _is_dealt_with(move: CardMoved, view: CardView) -> bool:
    return move.status in (State.BLOCKED, State.REVIEW, State.FAILED) and not view.needs_person


def _verb(move: CardMoved) -> str:
    return headline(replace(move, reason=None)) or ""


def _with_step(line: str, step: str | None) -> str:
    return f"{line}\n→ {step}" if step else line


def _needy_first(views: Sequence[CardView]) -> list[CardView]:
    return sorted(views, key=lambda view: (not view.needs_person, _stuck_first(view)))


def _stuck_first(view: CardView) -> tuple[bool, ...]:
    return view.card.state is not State.BLOCKED, view.card.has_work_to_review, *urgency(view)


def _is_routine(view: CardView) -> bool:
    """Whether it has landed with no doubt, so that the line of its grade says enough."""
    return view.card.state is State.DONE and not view.is_doubtful


def _by_grade(views: Sequence[CardView]) -> dict[Grade, list[str]]:
    """The ids of the landed cards, the worst first."""
    found: dict[Grade, list[str]] = {grade: [] for grade in reversed(Grade)}
    for card in (view.card for view in views if view.card.state is State.DONE):
        found[verdict(card.grade, is_checked=card.landing.checked)].append(card.id)
    return {grade: ids for grade, ids in found.items() if ids}


def _next_step(views: Sequence[CardView]) -> str | None:
    landed = [view for view in views if view.card.is_stacked]
    if any(view.is_proven for view in landed):
        return "fleet approve --proven, then fleet status"
    if any(view.may_go for view in landed):
        return "fleet diff, then fleet deliver"
    return "fleet status" if landed else None
