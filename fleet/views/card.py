"""A card as people see it, with the actions that are open to it."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from board import ordering
from board.actions import Action, open_actions
from board.cards import Card, Cards, RequestState, State, Work, missing_parents, status
from board.delivery import why_it_stays, why_they_stay
from board.early_starts import started_early_on
from board.evidence import Finding, Grade, verdict
from board.likeness import oddities
from board.pilots import held_back, pilot_ids
from board.steering import decisions_heard
from fleet.formatting import listed
from fleet.git import card_branch
from fleet.git.integration import branch_name
from fleet.views.holds import elsewhere_reason, hold_reason, named
from fleet.views.stages import Stage

_PAUSED = "a person paused it"


@dataclass(frozen=True, slots=True)
class CardView:
    card: Card
    status: str
    # Why it failed, or what it waits for.
    reason: str | None
    # The branch that it is delivered to, and the branch of that base's stack.
    base: str
    stack_branch: str
    # Whether it is marked as running or merging, and no runner is alive to do that.
    is_stalled: bool = False
    # Those of its parents that a delivery would leave behind.
    staying_parents: tuple[str, ...] = ()
    # The work that the person was shown as its diff, if they have looked at that.
    shown: Work | None = None
    # Whether it goes first in its group, perhaps as a stand-in, or its group holds it back.
    is_pilot: bool = False
    is_held_back: bool = False
    # How its unapproved work differs from its pilot's. None if it is not compared with one.
    oddities: tuple[str, ...] | None = None

    @property
    def id(self) -> str:
        return self.card.id

    @property
    def verdict(self) -> str:
        """Its grade, with the number of its findings. Empty until it has finished."""
        if evidence := self.card.branch.evidence:
            return evidence.in_brief
        is_done = self.card.state is State.DONE
        return verdict(None, is_checked=self.card.landing.checked) if is_done else ""

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.card.branch.evidence.findings if self.card.branch.evidence else ()

    @property
    def is_doubtful(self) -> bool:
        return self.card.grade is Grade.DOUBTFUL or bool(self.card.branch.flags)

    @property
    def is_proven(self) -> bool:
        """Whether `approve --proven` takes it."""
        evidence, is_open = self.card.branch.evidence, self.card.awaits_approval
        is_suspect = self.is_doubtful or self.oddities
        return bool(is_open and evidence and evidence.needs_no_reading and not is_suspect)

    @property
    def is_alike(self) -> bool:
        """Whether `approve --alike` takes it."""
        return self.oddities == () and self.awaits_review

    @property
    def stage(self) -> Stage:
        landing = self.card.landing
        if self.status == "merging" and self.is_stalled:
            return Stage.TO_MERGE
        if self.card.is_paused:
            return Stage.PAUSING if self.status == "running" else Stage.PAUSED
        if self.card.state is not State.DONE:
            return Stage.of(self.status)
        if landing.delivered:
            return Stage.DELIVERED
        if self.card.request.is_open:
            return Stage.IN_A_PR
        if landing.approved:
            return Stage.APPROVED
        return Stage.TO_REVIEW if self.card.awaits_approval else Stage.LANDED

    @property
    def is_at_work(self) -> bool:
        """Whether a runner is working on it now."""
        return self.status in ("running", "merging") and not self.is_stalled

    @property
    def reason_beside_flags(self) -> str | None:
        """Its reason, unless that only repeats its flags."""
        return None if self.card.awaits_approval and self.card.branch.flags else self.reason

    @property
    def may_go(self) -> bool:
        """Whether a delivery would take it."""
        return not (self.card.landing.delivered or why_it_stays(self.card, self.staying_parents))

    @property
    def request_state(self) -> str | None:
        """The state of its pull request. None for one that it shares, which is not followed."""
        return None if self.card.request.is_joint else self.card.request.state

    @property
    def request(self) -> str:
        """Its pull request, in words."""
        if self.request_state == RequestState.WANTED:
            return "not opened yet"
        state = self.request_state and f"({self.request_state})"
        return " ".join(filter(None, [self.card.request.url, state]))

    @property
    def branch(self) -> str | None:
        """The branch that holds its work, until it lands."""
        has_branch = self.card.branch.started and self.card.state is not State.DONE
        return f"{card_branch.FOLDER}/{self.id}" if has_branch else None

    @property
    def actions(self) -> frozenset[Action]:
        return open_actions(self.card, self.staying_parents)

    def why_idle(self, *, is_running: bool) -> str:
        """Why its agent has not started, for a card that has no conversation."""
        match self.status:
            case "draft":
                return "This is a draft. It starts once you approve it."
            case "waiting":
                return f"The agent has not started: the card {self.reason}."
            case "ready" if is_running:
                return "The agent starts as soon as the run has room for it."
            case "ready":
                return "The agent starts with the next run."
            case "running":
                return "Its workspace is being prepared."
        return "No agent has worked on this card here."

    @property
    def needs_person(self) -> bool:
        """Whether it will not move until a person acts."""
        waiting = (State.DRAFT, State.BLOCKED, State.REVIEW, State.FAILED)
        return self.card.state in waiting or self.card.awaits_approval or self.card.is_paused

    @property
    def awaits_review(self) -> bool:
        """Whether it is held for review, or has landed and needs an approval to be delivered."""
        return self.card.state is State.REVIEW or self.card.awaits_approval

    @property
    def comment_action(self) -> Action | None:
        """The action that would send comments on its diff to its agent."""
        if self.card.has_work_to_review:
            return Action.REJECT
        return Action.SAY if Action.SAY in self.actions else None

    @property
    def next_step(self) -> str | None:
        """What a person can type to move it on."""
        if not self.needs_person:
            return None
        actions = self.actions
        if Action.RESUME in actions:
            return f"fleet resume {self.id}"
        if Action.ANSWER in actions:
            return f"fleet answer {self.id} TEXT"
        if Action.RETRY in actions:
            return f"fleet log {self.id}, then fleet retry {self.id}"
        if self.card.state is State.DRAFT:
            return f"fleet approve {self.id}"
        decide = f"fleet approve {self.id} or fleet reject {self.id} -m TEXT"
        look = "show" if any(each.diff for each in self.findings) else "diff"
        return decide if self.card.need else f"fleet {look} {self.id}, then {decide}"

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints. These fields are public."""
        card, done = self.card, self.card.state is State.DONE
        return {
            "id": card.id,
            **asdict(card.spec),
            "base": self.base,
            "item": card.item,
            "pilot": self.is_pilot,
            "odd": self.oddities,
            "status": self.status,
            "reason": self.reason,
            "need": card.need,
            "started_early_on": [each.parent for each in card.branch.early],
            "attempts": card.progress.attempts,
            "branch": self.branch,
            "commit": card.landing.commit,
            "checked": card.landing.checked if done else None,
            "approved": card.landing.approved,
            "pull_request": self.card.request.url,
            "pull_request_state": self.request_state,
            "delivered": card.landing.delivered,
            "decisions": decisions_heard(card),
            "flags": card.branch.flags,
            "evidence": card.branch.evidence and card.branch.evidence.as_json(),
            "summary": card.branch.summary,
            "files": card.branch.files,
            "usage": asdict(card.spent.usage),
            "cache": asdict(card.spent.cache) if card.spent.cache.total else None,
            "cost": card.spent.cost,
            "winner": card.progress.winner,
        }


def views(cards: Cards, default_base: str, *, is_running: bool) -> dict[str, CardView]:
    ahead, pilots, held = ordering.holders(cards), pilot_ids(cards), held_back(cards)
    has_finished_work = any(c.is_stacked or c.state is State.MERGING for c in cards.values())
    staying = why_they_stay(cards) if has_finished_work else {}
    compared = oddities(cards)

    def view_of(card: Card) -> CardView:
        base = card.spec.base or default_base
        branch = branch_name(None if base == default_base else base)
        reason, kept = _reason(card, cards, ahead), (p for p in card.spec.after if p in staying)
        view = CardView(card, status(card, cards), reason, base, branch, staying_parents=(*kept,))
        if card.id in pilots:
            view = replace(view, is_pilot=True)
        if (odd := compared.get(card.id)) is not None:
            view = replace(
                view, oddities=odd, reason=f"odd: {listed(odd, 3, '; ')}" if odd else reason
            )
        if hold := held.get(card.id):
            return replace(view, status="waiting", reason=hold_reason(hold), is_held_back=True)
        if is_running or view.status not in ("running", "merging"):
            return view
        if card.is_paused:
            return replace(view, is_stalled=True, status="blocked", reason=_PAUSED)
        if card.state is State.MERGING:
            return replace(
                view,
                is_stalled=True,
                reason="no run is going; `fleet run` or `fleet deliver` merges it",
            )
        return replace(
            view,
            is_stalled=True,
            status="ready",
            reason="its runner died; `fleet run` continues it",
        )

    return {card.id: view_of(card) for card in cards.values()}


def _reason(card: Card, cards: Cards, ahead: Cards) -> str | None:
    if card.awaits_approval and card.branch.flags:
        return f"flagged: {'; '.join(card.branch.flags)}"
    if card.is_paused:
        return "it pauses when this turn ends" if card.state is State.RUNNING else _PAUSED
    early = started_early_on(card, cards) if card.branch.early else []
    if early and card.state is State.RUNNING:
        return f"started early, on the finished work of {', '.join(early)}"
    elsewhere = elsewhere_reason(card) if card.spec.after_elsewhere else None
    if card.state not in (State.QUEUED, State.MERGING):
        return elsewhere or card.reason
    if parents := missing_parents(card, cards):
        waits = f"waits for {listed(list(map(named, parents)))}"
        kept = "it started early, and keeps its work" if early else None
        return "; ".join(filter(None, [waits, kept, elsewhere]))
    if elsewhere:
        return elsewhere
    if card.state is State.QUEUED and (other := ordering.in_the_way(card, ahead)):
        return f"lets {named(other)} go first, since their work overlaps"
    return card.reason
