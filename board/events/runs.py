"""Events of a run as a whole, and of its checks."""

from dataclasses import dataclass
from typing import Literal

from board.events.base import Event
from board.usage import CacheUse, Usage

# A card's own worktree, a candidate for the integration branch, the tree that a run starts on, or a
# commit of the stack, on which earlier cards' checks are tried.
CheckedTree = Literal["worktree", "merged", "base", "stack"]


class RunStarted(Event):
    type = "run_started"
    pid: int
    # The models and external agents that its cards start on.
    models: list[str]
    # The cards that it was asked to run. Empty for the whole board.
    ids: list[str]
    jobs: int
    # Whether admission decides how many agents run, with `jobs` only as a cap.
    auto: bool = False
    start_early: bool = False


class RunFinished(Event):
    """A run's last event: `RunCompleted` or `RunAborted`."""

    type = "run_finished"
    exit_code: int


class RunCompleted(RunFinished):
    landed: list[str]
    failed: list[str]
    left: list[str]
    usage: Usage
    cache: CacheUse | None = None
    # The part of the budget that ran out.
    stopped_by: str | None = None


class RunAborted(RunFinished):
    # None if it was interrupted.
    error: str | None


class Notice(Event):
    type = "notice"
    text: str


class DecisionMade(Event):
    type = "decision_made"
    decision: str
    text: str
    group: str | None


class DecisionDropped(Event):
    type = "decision_dropped"
    decision: str


class BranchSynced(Event):
    """The integration branch was brought up to date with the base."""

    type = "branch_synced"
    base: str
    tip: str


@dataclass(frozen=True, slots=True)
class ListedTool:
    name: str
    description: str
    tokens: int


@dataclass(frozen=True, slots=True)
class ListedServer:
    name: str
    # Why it did not start.
    failure: str | None
    tools: list[ListedTool]


class ToolsListed(Event):
    type = "tools_listed"
    servers: list[ListedServer]


class CheckStarted(Event):
    type = "check_started"
    command: str
    tree: CheckedTree
    # If several cards are checked together: the first few of them, and how many there are.
    batch: list[str] = []
    batch_size: int = 0


class CheckFinished(Event):
    type = "check_finished"
    command: str
    tree: CheckedTree
    passed: bool
    # None if it timed out.
    exit_code: int | None
    seconds: float
    output: str
    batch: list[str] = []
    batch_size: int = 0


class FlakesSeen(Event):
    """These tests have failed, and then passed on the same tree."""

    type = "flakes_seen"

    tests: list[str]
