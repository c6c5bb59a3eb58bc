"""Facts: the values that a board keeps beside its cards, each under a kind and a key."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal, NotRequired, TypedDict

from msgspec import Meta

from board.schedules import Schedule
from board.steering import Directive


class Fact(StrEnum):
    # The base, a plan's brief, and the terminal board's theme.
    SETTING = "setting"
    # A prompt's shared prefix, by its digest.
    PREFIX = "prefix"
    # The digest of the prefix that each model had in the last run.
    LAST_PREFIX = "last prefix"
    # By a tree's hash, each run that passed on it: the list of `setup` commands, then the checks.
    VERDICT = "verdict"
    # The review comments that have not been sent yet, by the card's serial.
    COMMENTS = "comments"
    # By a card's serial, the latest questions that a person put to its agent, with the answers.
    ANSWERS = "answers"
    # The latest requests in which the page sent typed text, so that none is done twice.
    RECEIPTS = "receipts"
    # By a card's serial, the work that `fleet diff` showed, until a person decides on the card.
    SEEN = "seen"
    # By a card's serial, its ancestors that a person has sent back since it finished, by their ids.
    REWORKED = "reworked"
    # By its key, that `setup` may run on a package, or on one card's other change to a manifest.
    INSTALLABLE = "installable"
    # That a model has shown that it can call a tool.
    TRIAL = "trial"
    # That the commit with this identity has left its stack, and must not come back from git.
    WITHDRAWN = "withdrawn"
    # By its identity, a commit that fleet has pushed for a pull request.
    PUSHED = "pushed"
    # For each model, how long its conversations were in the last run. Admission starts from that.
    SIZES = "sizes"
    # By a server's URL, the way in which each of its models has to be made to call a tool.
    FORCING = "forcing"
    # By its number, that an issue has become a card, and the key of what fleet last said on it.
    ISSUE = "issue"
    # A recurring card, by its id in lower case.
    SCHEDULE = "schedule"
    # By its id, a test that has passed and failed on one tree.
    FLAKE = "flake"
    # The tokens and the cost of all `fleet ask` so far. A run counts what is added while it goes.
    SPENT = "spent"
    # The plans and backlogs that have been imported, with the cards of each.
    BACKLOGS = "backlogs"
    # All decisions, and the latest change of each brief and rules file, oldest first.
    DIRECTIVES = "directives"
    # A digest of each folder's rules file, as it was last seen.
    RULES = "rules"


# The key of a kind that has only one value.
ALL = "all"
# The key of a setting that a migration leaves, until its part outside the board is done too.
NEEDS_UPGRADE = "needs upgrade"


class _Prefix(TypedDict):
    tools: list[dict[str, Any]]
    system: str


class _Comment(TypedDict):
    path: str
    line: int
    removed: bool
    code: str
    text: str
    above: NotRequired[str]
    below: NotRequired[str]
    time: NotRequired[float]


class Answer(TypedDict):
    question: str
    text: str
    # In seconds since 1970.
    time: float


class Receipt(TypedDict):
    digest: str
    # None until the action has ended.
    result: dict[str, Any] | None


class _Work(TypedDict):
    base: str
    head: str


class _Reworked(TypedDict):
    # The work that the card was built on, and what the person said about it.
    was: _Work | None
    words: list[str]


@dataclass(frozen=True)
class Pushed:
    SYNC: ClassVar = "fleet sync"

    # The card, with enough of its spec to put it back on the board.
    card: str
    serial: int
    title: str
    base: str | None
    commit: str
    # The pull request's address, or else its branch.
    place: str
    is_joint: bool
    # The number of the card's own pull request, if that is known.
    number: int = 0
    # Why the commit left the stack, once it has.
    reason: str | None = None
    # False once merging the pull request would no longer bring it in.
    is_offered: bool = True
    # Why fleet could not take it out, and the command that does.
    problem: str = ""
    next_step: str = SYNC
    # The group whose joint request it went to. None for the one of the whole stack.
    group: str | None = None


FLAKE_DAYS = 14


class _Flake(TypedDict):
    count: int
    # In seconds since 1970.
    last: float


MAX_REMEMBERED_TURNS = 1000


class _Sizes(TypedDict):
    # A sample of the numbers of turns, and the tokens that a turn adds.
    lengths: Annotated[
        list[Annotated[int, Meta(ge=1, le=MAX_REMEMBERED_TURNS)]], Meta(max_length=64)
    ]
    growth: Annotated[int, Meta(ge=0, le=10**12)]


class _Backlog(TypedDict):
    path: str | None
    prefix: str
    cards: dict[str, str]
    brief: NotRequired[str]


VALUE_TYPES: dict[str, Any] = {
    Fact.SETTING: str | None,
    Fact.PREFIX: _Prefix,
    Fact.LAST_PREFIX: str,
    Fact.VERDICT: list[list[list[str] | str]],
    Fact.COMMENTS: list[_Comment],
    Fact.ANSWERS: list[Answer],
    Fact.RECEIPTS: dict[str, Receipt],
    Fact.SEEN: _Work | None,
    Fact.REWORKED: dict[str, _Reworked],
    Fact.INSTALLABLE: bool,
    Fact.TRIAL: bool,
    Fact.WITHDRAWN: bool,
    Fact.PUSHED: Pushed,
    Fact.SIZES: _Sizes,
    Fact.FORCING: dict[str, Literal[1, 2]],
    Fact.ISSUE: str,
    Fact.SCHEDULE: Schedule,
    Fact.FLAKE: _Flake,
    Fact.SPENT: tuple[int, float],
    Fact.BACKLOGS: list[_Backlog],
    Fact.DIRECTIVES: list[Directive],
    Fact.RULES: dict[str, str],
}
