"""A card: what a person asked for, and how far it has come."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self, TypedDict

from board.errors import InvalidInput
from board.evidence import Evidence, Grade
from board.ids import check_group
from board.usage import Effort, Spent

MAX_FORKS = 16
MAX_ATTACHMENTS = 20
MAX_ATTACHMENT_BYTES = 20_000_000
PRIORITIES = range(-(2**63), 2**63)
MAX_TITLE_CHARS = 2000
# For a card's body, and for a message to its agent.
MAX_TEXT_CHARS = 1_000_000
# A check becomes one argument of a shell, and Linux takes 128 KiB for one.
MAX_COMMAND_BYTES = 100_000

_UNTICKED = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]) +\[ \] +(\S(?:.*\S)?)", re.MULTILINE)
_FENCED = re.compile(r"^```.*?(?:^```|\Z)", re.MULTILINE | re.DOTALL)


class State(StrEnum):
    DRAFT = "draft"
    QUEUED = "queued"
    RUNNING = "running"
    BLOCKED = "blocked"
    REVIEW = "review"
    MERGING = "merging"
    # Landed. `Landing.delivered` says whether its base has it yet.
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


# The runner is working on such a card, so a person cannot change it.
IN_FLIGHT = (State.RUNNING, State.MERGING)
# No more work is expected on such a card.
CLOSED = (State.DONE, State.CANCELLED)


class Need(StrEnum):
    """What a blocked card wants from a person."""

    ANSWER = "answer"
    PERMISSION = "permission"
    SETUP = "setup"
    # A person paused it. A card that is still running has this need until its turn ends.
    RESUME = "resume"


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image or a document that the card's agent is shown."""

    name: str
    # Its name in the store of outputs, by which the agent can `read` it.
    path: str


@dataclass(frozen=True, slots=True)
class Spec:
    """The part of a card that a person writes."""

    title: str
    body: str = ""
    after: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    touches: tuple[str, ...] = ()
    priority: int = 0
    model: str | None = None
    review: bool = False
    # The role that works on it.
    agent: str | None = None
    # How many forks race for it.
    best_of: int = 1
    # The branch that it is delivered to. None stands for the board's default base.
    base: str | None = None
    attachments: tuple[Attachment, ...] = ()
    accept: tuple[str, ...] = ()
    # Whether it may change what tests expect.
    changes_tests: bool = False
    # A name that it shares with the cards that are steered and reviewed with it.
    group: str | None = None
    # Cards of other repositories, each as DIR:ID. Those in `after` are all on this board.
    after_elsewhere: tuple[str, ...] = ()

    @property
    def all_after(self) -> tuple[str, ...]:
        """Both kinds in one list, as a person gives them."""
        return *self.after, *self.after_elsewhere

    @property
    def criteria(self) -> tuple[str, ...]:
        """What has to be true when it is done: `accept`, and the body's unticked items."""
        return tuple(dict.fromkeys([*self.accept, *_UNTICKED.findall(_FENCED.sub("", self.body))]))

    def check(self) -> None:
        if not self.title.strip():
            raise InvalidInput("The title is empty.", "Say in a line what the card is to do.")
        if len(self.title.splitlines()) > 1:
            raise InvalidInput(
                "The title has several lines, but it becomes a commit's subject.",
                "Keep one line, and put the rest in the body.",
            )
        if not all(text.strip() for text in (*self.verify, *self.accept)):
            raise InvalidInput(
                "An empty check or criterion would pass any work.", "Write it, or leave it out."
            )
        if not 1 <= self.best_of <= MAX_FORKS:
            raise InvalidInput(
                f"A card cannot be the best of {self.best_of}.", f"Give from 1 to {MAX_FORKS}."
            )
        if not PRIORITIES.start <= self.priority < PRIORITIES.stop:
            raise InvalidInput("The priority does not fit in 64 bits.", "Give a smaller number.")
        if len(self.attachments) > MAX_ATTACHMENTS:
            raise InvalidInput(
                f"A card takes {MAX_ATTACHMENTS} attachments at most.",
                "Commit the others to the repository, and name them in the body.",
            )
        self._check_texts()

    def _check_texts(self) -> None:
        if self.group is not None:
            check_group(self.group)
        check_text("The title", self.title, MAX_TITLE_CHARS)
        check_text("The body", self.body)
        check_text("The criteria", "".join(self.accept))
        for name in (*self.all_after, self.model or "", self.agent or "", self.base or ""):
            check_text("A name", name, MAX_TITLE_CHARS)
        for text in (*self.verify, *self.touches):
            check_text("A check or a glob", text)
            if len(text.encode()) > MAX_COMMAND_BYTES:
                raise InvalidInput(
                    f"A check or a glob is over {MAX_COMMAND_BYTES:,} bytes.",
                    "Put a long check in a script, and name that.",
                )


def check_text(what: str, text: str, max_chars: int = MAX_TEXT_CHARS) -> None:
    if len(text) > max_chars:
        raise InvalidInput(
            f"{what} has {len(text):,} characters, and the limit is {max_chars:,}.",
            "Shorten it. An agent can read long material from a file in the repository.",
        )
    # Python hands over the bytes of an argument that is not UTF-8 as lone surrogates.
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise InvalidInput(
            f"{text[:40]!r} holds a NUL or bytes that are not UTF-8.", "Give it as UTF-8 text."
        )


@dataclass(frozen=True, slots=True)
class Work:
    """A change: the difference between two commits."""

    base: str
    head: str


@dataclass(frozen=True, slots=True)
class LimitUsage:
    """What a card, or one fork of it, has used of its limits."""

    attempts: int = 0
    effort: Effort = field(default_factory=Effort)


@dataclass(frozen=True, slots=True)
class Progress:
    """How often the card has been started, and what it has used of its limits."""

    # How many times it was dispatched. Only the latest claim may write.
    claims: int = 0
    # Started, and not retried since. Such a card goes first, and keeps the paths that it touches.
    underway: bool = False
    # How many times its work was handed back for rework.
    attempts: int = 0
    # How many of those were caused by other cards' work, in the merge queue.
    collisions: int = 0
    effort: Effort = field(default_factory=Effort)
    # While the forks of a best-of-N card race, each has limits of its own.
    forks: tuple[LimitUsage, ...] = ()
    # The fork that the card continues as once the race is over, counted from 1.
    winner: int | None = None

    def limit_usage(self, fork: int | None) -> LimitUsage:
        if fork and self.forks:
            return self.forks[fork - 1]
        return LimitUsage(self.attempts, self.effort)

    def charged(self, fork: int | None, effort: Effort, attempts: int = 0) -> Self:
        was = self.limit_usage(fork)
        now = LimitUsage(was.attempts + attempts, was.effort + effort)
        if fork and self.forks:
            return replace(self, forks=(*self.forks[: fork - 1], now, *self.forks[fork:]))
        return replace(self, attempts=now.attempts, effort=now.effort)

    def retried(self) -> Self:
        """With all limits reset."""
        forks = (LimitUsage(),) * len(self.forks)
        return type(self)(claims=self.claims, forks=forks, winner=self.winner)


@dataclass(frozen=True, slots=True)
class Submitted:
    """Work that an agent has finished, and that slow checks are still judging."""

    head: str
    summary: str
    files: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class EarlyStart:
    """A parent's finished work, on which a card started before it had landed."""

    parent: str
    head: str


@dataclass(frozen=True, slots=True)
class Branch:
    """The card's branch, and the work that its agent left there."""

    started: bool = False
    # The commit that the branch started from.
    origin: str | None = None
    # For a conflict card: the commits that it has to bring onto the integration branch.
    carried: Work | None = None
    # The tip when the review rules last ran, which is the work that the merge queue lands.
    head: str | None = None
    summary: str = ""
    files: tuple[str, ...] = ()
    # With review = "after": what the review rules found, which did not hold the card.
    flags: tuple[str, ...] = ()
    # None until the agent has finished.
    evidence: Evidence | None = None
    # Only a running card has this.
    submitted: Submitted | None = None
    # Each goes when that work lands.
    early: tuple[EarlyStart, ...] = ()


@dataclass(frozen=True, slots=True)
class Conflict:
    """The card's latest merge conflict."""

    paths: tuple[str, ...] = ()
    # The tree, with markers, that the agent was given to resolve.
    tree: str | None = None


@dataclass(frozen=True, slots=True)
class SetupRequest:
    """The latest request to run `setup` on the card's own changes to manifests."""

    # A digest of those changes.
    digest: str | None = None
    # None until a person has decided.
    allowed: bool | None = None
    # The key of each new package and other change that they are asked about.
    asked: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Reviewed:
    """The card's work as it was when a person first, and last, approved or rejected it."""

    first: Work | None = None
    last: Work | None = None
    # The change that they approved. The approval stands while the card's own diff equals it.
    approved: Work | None = None


@dataclass(frozen=True, slots=True)
class Landing:
    """The card's commit on the integration branch."""

    # Saved before the branch moves to it, so that after a crash git can tell whether it moved.
    candidate: str | None = None
    commit: str | None = None
    # False if there was no check to run.
    checked: bool = False
    # Whether the base has the card's work, however it got there.
    delivered: bool = False
    # The random id in the commit's Fleet-Change trailer, which stays the same when it is replayed.
    identity: str | None = None
    # Whether it may be delivered only once a person has approved it, and whether one has.
    needs_approval: bool = False
    approved: bool = False
    # It was on the stack and has left, and no agent has worked on it since.
    withdrawn: bool = False
    # The id of the card that `fleet undo` added to revert it, once it was delivered.
    reverted_by: str | None = None


class RequestState(StrEnum):
    # `fleet pr --each` has asked for one, and it is not open yet.
    WANTED = "wanted"
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


@dataclass(frozen=True, slots=True)
class Unanswered:
    """Feedback that the agent has been given, and that its request has no answer to yet."""

    key: str
    # None for feedback on the request as a whole.
    thread: str | None
    # The branch's head when the feedback came.
    head: str


@dataclass(frozen=True, slots=True)
class PullRequest:
    """The pull request that has the card's work: its own, or the joint one of its whole stack.

    Its own outlives the card's landings. It is in the joint one only until it leaves the stack.
    """

    is_joint: bool = False
    # While its own is wanted, this and `number` are the previous request's, if there was one.
    url: str | None = None
    # The rest is about its own.
    state: RequestState | None = None
    number: int = 0
    # The branch's head as the card has it, and the commit at which the card's own diff begins.
    pushed: Work | None = None
    # The latest of the card's commits on the stack that is known to make the same change.
    matches: str | None = None
    # Saved before a push, so that after a crash fleet can tell its own commit from a person's.
    pushing: Work | None = None
    # Whether other people have pushed to the branch. It then only ever moves forward.
    is_shared: bool = False
    # The forge's version of the request when its comments were last read.
    version: str = ""
    # The keys of the comments and failed checks that have been dealt with.
    seen: tuple[str, ...] = ()
    unanswered: tuple[Unanswered, ...] = ()
    # How many times a failed check has sent the card back.
    failed_checks: int = 0
    # When its checks were last asked for, or 0 if they were pending.
    checks_read: float = 0

    @property
    def is_active(self) -> bool:
        return self.state in (RequestState.WANTED, RequestState.OPEN)

    @property
    def is_open(self) -> bool:
        return self.is_joint or self.state is RequestState.OPEN

    def wanted_anew(self) -> Self:
        """The record for the card's first own request, or for one after a closed or merged one."""
        return type(self)(self.is_joint, self.url, RequestState.WANTED, self.number)

    def joined(self, url: str | None) -> Self:
        """The record once the card is in the joint request. With no `url`, the user opens that."""
        return replace(self, is_joint=True, url=url or (self.url if self.is_joint else None))

    def off_the_stack(self) -> Self:
        return replace(self, is_joint=False, url=None) if self.is_joint else self


@dataclass(frozen=True, slots=True)
class Sighting:
    """A card of another repository, as it was last seen."""

    # DIR:ID
    link: str
    # What keeps it from counting as delivered, as the rest of a sentence. None once it does.
    obstacle: str | None
    # Where its board was found. That outlasts DIR, which may be a linked worktree.
    git_dir: str | None = None
    title: str = ""
    hand_off: str = ""


@dataclass(frozen=True, slots=True)
class Card:
    id: str
    spec: Spec
    state: State = State.QUEUED
    # The id of the event that added it. This orders cards, and tells a card from a removed one
    # that had the same id.
    serial: int = 0
    # Whether it came from a plan file, in which case another clone may have worked on it.
    planned: bool = False
    # Whether a model wrote its title.
    proposed: bool = False
    # The path or the line that `--each` made it for.
    item: str | None = None
    # Whether it was added to go first in its group, or to learn from those that do. If a group
    # loses its pilots, a follower stands in: see `board.groups.pilots`.
    is_pilot: bool = False
    is_follower: bool = False
    # Why it is in its state, and what it needs if it is blocked. Each move sets both.
    reason: str | None = None
    need: Need | None = None
    # The ids of the directives that its agent has heard: see `board.steering`.
    heard: tuple[str, ...] = ()
    # One for each of `Spec.after_elsewhere` that a person has let fleet read.
    sightings: tuple[Sighting, ...] = ()
    progress: Progress = Progress()
    branch: Branch = Branch()
    conflict: Conflict = Conflict()
    setup: SetupRequest = SetupRequest()
    reviewed: Reviewed = Reviewed()
    landing: Landing = Landing()
    request: PullRequest = PullRequest()
    spent: Spent = field(default_factory=Spent)

    @property
    def dispatch(self) -> tuple[int, int]:
        """Identifies the card's latest dispatch, even among cards that have shared its id."""
        return self.serial, self.progress.claims

    @property
    def version(self) -> str:
        """Changes whenever a decision that a person made before would mean something else."""
        standing = f"{self.state} {self.landing.delivered} {len(self.branch.flags)}"
        return f"{self.serial} {self.progress.claims} {standing}"

    @property
    def is_untouched(self) -> bool:
        """Whether it has yet to run for the first time, and has no work."""
        is_waiting = self.state in (State.DRAFT, State.QUEUED)
        return is_waiting and not (self.progress.claims or self.branch.started)

    @property
    def grade(self) -> Grade | None:
        return self.branch.evidence.grade if self.branch.evidence else None

    @property
    def is_stacked(self) -> bool:
        """Whether it has landed, and is not yet delivered."""
        return self.state is State.DONE and not self.landing.delivered

    @property
    def awaits_approval(self) -> bool:
        return self.is_stacked and self.landing.needs_approval and not self.landing.approved

    @property
    def has_work_to_review(self) -> bool:
        """Whether an approval or a rejection would be of its finished work."""
        return self.state is State.REVIEW or self.is_stacked

    @property
    def is_paused(self) -> bool:
        """Whether a person has paused it. Its agent may still be finishing a turn."""
        return self.need is Need.RESUME

    @property
    def is_racing(self) -> bool:
        return self.spec.best_of > 1 and self.progress.winner is None


class CardChanges(TypedDict, total=False):
    """The parts of a card that can change without an event."""

    heard: tuple[str, ...]
    sightings: tuple[Sighting, ...]
    progress: Progress
    branch: Branch
    conflict: Conflict
    setup: SetupRequest
    reviewed: Reviewed
    landing: Landing
    request: PullRequest
    spent: Spent


Cards = Mapping[str, Card]


def missing_parents(card: Card, cards: Cards) -> list[Card]:
    return [cards[parent] for parent in card.spec.after if cards[parent].state is not State.DONE]


def awaited_elsewhere(card: Card) -> list[str]:
    """The cards of other repositories that keep it from starting."""
    if not card.spec.after_elsewhere or card.state not in (State.DRAFT, State.QUEUED):
        return []
    delivered = {each.link for each in card.sightings if not each.obstacle}
    return [link for link in card.spec.after_elsewhere if link not in delivered]


def is_ready(card: Card, cards: Cards) -> bool:
    is_queued = card.state is State.QUEUED
    return is_queued and not (missing_parents(card, cards) or awaited_elsewhere(card))


def status(card: Card, cards: Cards) -> str:
    """The state as people see it. Readiness is derived, never stored."""
    if card.state is State.QUEUED:
        return "ready" if is_ready(card, cards) else "waiting"
    is_behind = card.state is State.MERGING and missing_parents(card, cards)
    return "waiting" if is_behind else card.state.value
