"""Decisions: what a person says once, and every card of the board or of a group has to follow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from board import steering
from board.cards import Card, Cards, State, check_text
from board.errors import InvalidInput
from board.events import DecisionDropped, DecisionMade
from board.groups import group_of, members
from board.steering import MAX_DECISION_CHARS, Directive, Kind, Reach
from fleet.api.open_board import OpenBoard
from fleet.api.retracting import retract
from fleet.formatting import count, listed, one_line

_QUESTION_CHARS = 500
_EFFECTS = {
    Reach.REOPENS: "landed, to be reopened",
    Reach.RETURNS: "finished, to go back for another turn",
    Reach.MAY_ANSWER: "asking a question, to go on if this answers it",
    Reach.NEXT_TURN: "running, to hear it at the next turn",
    Reach.NEXT_START: "to hear it at the next start",
}


@dataclass(frozen=True, slots=True)
class Decision:
    id: str
    text: str
    group: str | None
    from_now: bool
    # The agent's question that it answered, if it did.
    question: str | None
    # The cards that it binds: those that have heard it, and those that have yet to.
    heard_by: tuple[str, ...]
    unheard_by: tuple[str, ...]

    @property
    def scope(self) -> str:
        whom = f"group {self.group}" if self.group else "all cards"
        return f"{whom}, from now" if self.from_now else whom

    @property
    def progress(self) -> str:
        waiting = f"; not yet by {listed(self.unheard_by)}" if self.unheard_by else ""
        return f"heard by {count(len(self.heard_by), 'card')}{waiting}"

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints. These fields are public."""
        return {name: getattr(self, name) for name in self.__slots__}


async def decisions(fleet: OpenBoard) -> list[Decision]:
    """Those that hold, oldest first."""
    holding = _holding(await fleet.store.directives())
    cards = await fleet.store.cards() if holding else {}
    return [_described(each, cards) for each in holding.values()]


async def decide(fleet: OpenBoard, wanted: Directive) -> Decision:
    """Make a decision that `proposed` or `for_cards` has worded. Then call `rebuild`."""
    from fleet.merge.steering import send_back_unheard  # slow to load

    if wanted.reopens:
        await _notice_deliveries(fleet)
    async with fleet.store.write() as tx:
        wanted = _placed(wanted, await tx.cards(), await tx.directives())
        if not wanted.number:
            wanted = await tx.add_directive(wanted)
            await tx.record(DecisionMade(wanted.id, wanted.text, wanted.group))
        await send_back_unheard(tx, fleet.project.repository)
        return _described(wanted, await tx.cards())


async def rebuild(fleet: OpenBoard) -> None:
    """Take the reopened cards out of their stacks and pull requests. This can take long."""
    from fleet.merge.withdraw import is_rebuild_due  # slow to load

    if await is_rebuild_due(fleet.store, fleet.project.repository):
        await fleet.rebuild_stacks(fleet.config())
    await retract(fleet)


async def drop(fleet: OpenBoard, decision_id: str) -> Decision:
    """No new conversation gets it, and each that has it is told at its next turn, if it has one."""
    async with fleet.store.write() as tx:
        directives = await tx.directives()
        if not (found := _holding(directives).get(decision_id.lower())):
            raise InvalidInput(
                f"No decision {decision_id[:40]!r} holds.", "`fleet decisions` lists those that do."
            )
        await tx.save_directives([replace(d, dropped=d.dropped or d is found) for d in directives])
        await tx.record(DecisionDropped(found.id))
        return _described(found, await tx.cards())


def proposed(text: str, group: str | None = None, *, from_now: bool = False) -> Directive:
    check_text("The decision", text, MAX_DECISION_CHARS)
    if not text.strip():
        raise InvalidInput("The decision is empty.", "Say in a sentence what all cards must do.")
    return Directive(Kind.DECISION, text.strip(), group=group, reopens=not from_now)


def for_cards(text: str, cards: Sequence[Card]) -> Directive:
    """A rejection or an answer as a decision. It binds the cards' group, if they share one."""
    groups = set(map(group_of, cards))
    asked = cards[0].reason if len(cards) == 1 and cards[0].need else None
    decision = proposed(text, groups.pop() if len(groups) == 1 else None)
    return replace(decision, about=one_line(asked or "", _QUESTION_CHARS))


async def reach(fleet: OpenBoard, wanted: Directive) -> str:
    """Whom the decision would reach, in words. Raises what `decide` would."""
    from fleet.merge.withdraw import dependents  # slow to load

    cards = await fleet.store.cards()
    wanted = _placed(wanted, cards, await fleet.store.directives())
    wanted = replace(wanted, serial=wanted.serial or await fleet.store.last_event_id())
    reached = {card.id: steering.reach(card, [wanted]) for card in _not_cancelled(cards)}
    lines = [
        f"  {len(ids)} {effect}: {listed(ids)}"
        for way, effect in _EFFECTS.items()
        if (ids := [card_id for card_id, found in reached.items() if found is way])
    ]
    reopened = [cards[card_id] for card_id, way in reached.items() if way is Reach.REOPENS]
    if waiting := list(dependents(reopened, cards)):
        lines.append(f"  {len(waiting)} to wait until a parent has landed again: {listed(waiting)}")
    if offered := [card.id for card in reopened if card.request.is_open]:
        lines.append(f"  {len(offered)} to be taken back from a pull request: {listed(offered)}")
    whom = f"the group {wanted.group}" if wanted.group else "the board"
    return "\n".join([f"This binds every card of {whom} that is not delivered.", *lines])


def _holding(directives: Sequence[Directive]) -> dict[str, Directive]:
    return {each.id: each for each in directives if each.is_decision and not each.dropped}


def _placed(wanted: Directive, cards: Cards, directives: Sequence[Directive]) -> Directive:
    """With its group as the board spells it. If the same decision holds already, that one."""
    if wanted.group is not None:
        wanted = replace(wanted, group=group_of(members(cards, wanted.group)[0]))
    return next((d for d in directives if replace(d, number=0, serial=0) == wanted), wanted)


def _described(decision: Directive, cards: Cards) -> Decision:
    return Decision(
        decision.id,
        decision.text,
        decision.group,
        not decision.reopens,
        decision.about or None,
        tuple(card.id for card in cards.values() if decision.id in card.heard),
        tuple(card.id for card in _not_cancelled(cards) if steering.unheard(card, [decision])),
    )


def _not_cancelled(cards: Cards) -> list[Card]:
    return [card for card in cards.values() if card.state is not State.CANCELLED]


async def _notice_deliveries(fleet: OpenBoard) -> None:
    """A card that a person has merged with git is delivered, and must not be reopened."""
    from fleet.api.taking_back import notice_delivery  # slow to load

    if stacked := [card for card in (await fleet.store.cards()).values() if card.is_stacked]:
        await notice_delivery(fleet, stacked)
