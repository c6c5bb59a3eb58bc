"""Works out from the log what each card was doing, and when. No I/O."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from board.cards import Card, Cards
from board.events import (
    CARD_CHANGE,
    CardAdded,
    CardCancelled,
    CardFinished,
    CardFoundLanded,
    CardHeld,
    CardInterrupted,
    CardLanded,
    CardMoved,
    CardPausing,
    CardResumed,
    CardReturned,
    CardStarted,
    CardSubmitted,
    CheckFinished,
    CheckStarted,
    Event,
    Input,
    ModelReplied,
    RunFinished,
    RunStarted,
)


class Phase(StrEnum):
    """Where a card is on its way."""

    QUEUE = auto()
    SETUP = auto()
    MODEL = auto()
    TOOLS = auto()
    CHECKS = auto()
    MERGE = auto()
    PERSON = auto()


class Part(StrEnum):
    """What a run's time is split into."""

    MODEL = auto()
    TOOLS = auto()
    CHECKS = auto()
    WAITING = auto()


class Activity(Enum):
    """What is being done, or waited for."""

    QUEUED = auto()
    SETUP = auto()
    MODEL = auto()
    TOOLS = auto()
    # The last commit, `setup` and the gates before a card's checks.
    FINISHING = auto()
    CHECK_SLOT = auto()
    OWN_CHECKS = auto()
    EVIDENCE = auto()
    # Those of a merged tree, or of the tree that the run started on.
    SHARED_CHECKS = auto()
    MERGING = auto()
    BLOCKED = auto()
    REVIEW = auto()
    # No card is at work: the run is starting, ending or watching for cards.
    IDLE = auto()

    @property
    def part(self) -> Part:
        return _PARTS.get(self, Part.WAITING)


_PARTS = {
    Activity.MODEL: Part.MODEL,
    Activity.SETUP: Part.TOOLS,
    Activity.TOOLS: Part.TOOLS,
    Activity.FINISHING: Part.TOOLS,
    Activity.OWN_CHECKS: Part.CHECKS,
    Activity.EVIDENCE: Part.CHECKS,
    Activity.SHARED_CHECKS: Part.CHECKS,
}
_PHASES = {
    Activity.QUEUED: Phase.QUEUE,
    Activity.SETUP: Phase.SETUP,
    Activity.MODEL: Phase.MODEL,
    Activity.TOOLS: Phase.TOOLS,
    Activity.FINISHING: Phase.CHECKS,
    Activity.OWN_CHECKS: Phase.CHECKS,
    Activity.EVIDENCE: Phase.CHECKS,
    Activity.MERGING: Phase.MERGE,
    Activity.BLOCKED: Phase.PERSON,
    Activity.REVIEW: Phase.PERSON,
}
_BY_STATUS = {
    "ready": Activity.QUEUED,
    "waiting": Activity.QUEUED,
    "running": Activity.SETUP,
    "merging": Activity.MERGING,
    "blocked": Activity.BLOCKED,
    "review": Activity.REVIEW,
}
_WITH_A_PERSON = (Activity.BLOCKED, Activity.REVIEW)
# After a crash, the next command records these late. The span that they end has no known length.
_PERHAPS_LATE = (CardInterrupted, CardCancelled, CardFoundLanded)


@dataclass(frozen=True, slots=True)
class Span:
    activity: Activity
    start: float
    end: float
    # These two are None for time that belongs to the run as a whole.
    card: str | None = None
    phase: Phase | None = None

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def within(self, start: float, end: float) -> "Span":
        return replace(self, start=max(self.start, start), end=min(self.end, end))


@dataclass(frozen=True, slots=True)
class Handover:
    """The moment at which a parent let its child go on."""

    time: float
    parent: str


class Periods:
    """The times during which at least one of some checks was running."""

    def __init__(self, checks: Iterable[CheckFinished]) -> None:
        # Starts and ends alternate.
        self._edges: list[float] = []
        for start, end in sorted((e.timestamp - e.seconds, e.timestamp) for e in checks):
            if self._edges and start <= self._edges[-1]:
                self._edges[-1] = max(self._edges[-1], end)
            else:
                self._edges += start, end

    def split(self, span: Span) -> Iterator[tuple[Span, bool]]:
        """The span's pieces in order, each with whether a check was running."""
        start, place = span.start, bisect_right(self._edges, span.start)
        while start < span.end:
            end = self._edges[place] if place < len(self._edges) else span.end
            yield span.within(start, end), place % 2 == 1
            start, place = end, place + 1


class Log:
    """The board's events, or those from the start of one run on."""

    def __init__(self, events: Sequence[Event], cards: Cards) -> None:
        self.events, self.cards = events, cards
        self.histories = defaultdict[str, list[Event]](list)
        for event in events:
            if (card := cards.get(event.card or "")) and event.id >= card.serial:
                self.histories[card.id].append(event)
        self._runs = [event.timestamp for event in events if isinstance(event, RunStarted)]
        self.run_edges = [e for e in events if isinstance(e, RunStarted | RunFinished)]
        checks = [event for event in events if isinstance(event, CheckFinished)]
        self.shared_checks = Periods(each for each in checks if each.tree != "worktree")
        shared = self.shared_checks, Activity.SHARED_CHECKS
        start = Periods(each for each in checks if each.tree == "base"), Activity.SHARED_CHECKS
        no_slot = Periods(checks), Activity.CHECK_SLOT
        # A card's own events do not say what it waits for. The checks that ran meanwhile do.
        self._causes = {
            Activity.FINISHING: [no_slot],
            Activity.EVIDENCE: [start],
            Activity.MERGING: [shared, no_slot],
            Activity.IDLE: [shared],
        }

    def spans(self, card: Card) -> list[Span]:
        """The card's spans in order. If forks raced for it, only the winner is followed.

        Time between runs counts only while the card waits for a person.
        """
        if _lacks_transcript(self.histories[card.id]):
            return []
        return [piece for span in self._own_spans(card) for piece in self.explained(span)]

    def explained(self, span: Span) -> list[Span]:
        """The span, split by the checks that it waited for."""
        known, unknown = [], [span]
        for periods, cause in self._causes.get(span.activity, ()):
            pieces = [piece for each in unknown for piece in periods.split(each)]
            known += [replace(piece, activity=cause) for piece, is_known in pieces if is_known]
            unknown = [piece for piece, is_known in pieces if not is_known]
        return sorted([*known, *unknown], key=lambda piece: piece.start)

    def handovers(self, card: Card) -> Iterator[Handover]:
        """Each time that the card could not start or land until a parent had got so far."""
        for before, event in self._moves(card):
            if isinstance(event, CardStarted):
                found = self._unblocked(card, event)
            elif before and before.status == "merging":
                found = self._latest(card.spec.after, event, CardSubmitted, CardFinished)
            else:
                continue
            if found and not (before and found.time <= before.timestamp):
                yield found

    def _moves(self, card: Card) -> Iterator[tuple[CardMoved | None, CardMoved]]:
        moves = [event for event in self.histories[card.id] if isinstance(event, CardMoved)]
        return zip([None, *moves], moves, strict=False)

    def _unblocked(self, card: Card, start: CardStarted) -> Handover | None:
        landed = self._latest(card.spec.after, start, CardLanded)
        finished = (
            self._latest([parent], start, CardSubmitted)
            or self._latest([parent], start, CardFinished)
            for parent in start.early_on
        )
        return max(filter(None, [landed, *finished]), key=lambda each: each.time, default=None)

    def _latest(self, ids: Iterable[str], before: Event, *kinds: type[Event]) -> Handover | None:
        found = (
            Handover(event.timestamp, parent)
            for parent in ids
            for event in self.histories[parent]
            if isinstance(event, kinds) and event.id < before.id
        )
        return max(found, key=lambda each: each.time, default=None)

    def _in_one_run(self, start: float, end: float) -> bool:
        """Whether a run that did not crash was going on all that time."""
        place = bisect_right(self.run_edges, start, key=lambda event: event.timestamp)
        following = self.run_edges[place : place + 1]
        return any(isinstance(e, RunFinished) and e.timestamp >= end for e in following)

    def _own_spans(self, card: Card) -> Iterator[Span]:
        doing: Activity | None = Activity.QUEUED
        since = 0.0
        for event in self.histories[card.id]:
            if isinstance(event, CardAdded):
                since = event.timestamp
            if event.fork not in (None, card.progress.winner or 1) or not _ends(doing, event):
                continue
            doing, now = _in_hindsight(doing, event), event.timestamp
            run = self._runs[index - 1] if (index := bisect_right(self._runs, now)) else now
            if doing is Activity.QUEUED and isinstance(event, CardStarted):
                unblocked = self._unblocked(card, event)
                since = max(since, run, unblocked.time if unblocked else 0)
            elif doing not in _WITH_A_PERSON:
                is_late = isinstance(event, _PERHAPS_LATE) and not self._in_one_run(since, now)
                since = now if is_late or doing is Activity.QUEUED else max(since, run)
            if doing and now > since:
                yield Span(doing, since, now, card.id, _PHASES[doing])
            doing, since = _begun_by(event), now


def _lacks_transcript(history: Sequence[Event]) -> bool:
    """`fleet gc` leaves only a card's moves, which do not say what its agent did."""
    has_started = any(isinstance(event, CardStarted) for event in history)
    return has_started and all(event.type.startswith(CARD_CHANGE) for event in history)


def _ends(doing: Activity | None, event: Event) -> bool:
    if isinstance(event, CardPausing | CardResumed) and event.status == "running":
        return False  # the turn under way goes on
    if isinstance(event, CheckStarted | CheckFinished):
        return event.tree == "worktree"
    is_at_work = doing not in (None, Activity.QUEUED, Activity.MERGING, *_WITH_A_PERSON)
    return isinstance(event, CardMoved) or (is_at_work and isinstance(event, Input | ModelReplied))


def _begun_by(event: Event) -> Activity | None:
    match event:
        case CardMoved():
            return _BY_STATUS.get(event.status)
        case CheckFinished(passed=True):
            return Activity.EVIDENCE
        case CheckStarted() | CheckFinished():
            return Activity.OWN_CHECKS
        case ModelReplied():
            return Activity.TOOLS
    return Activity.MODEL


def _in_hindsight(doing: Activity | None, ended_by: Event) -> Activity | None:
    """No event marks an agent's `finish`, and one run's events may lack a card's earlier moves."""
    match doing, ended_by:
        case Activity.MODEL | Activity.TOOLS, CheckStarted():
            return Activity.FINISHING
        case Activity.MODEL | Activity.TOOLS, CardFinished() | CardHeld():
            return Activity.EVIDENCE
        case Activity.QUEUED, CardLanded() | CardReturned():
            return Activity.MERGING
    return doing
