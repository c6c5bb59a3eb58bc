"""The `Workspace` interface: a checkout of one commit, in which tools and commands run.

factory.py       Chooses between `machine.py` and `cluster/`.
lazy.py          Starts either only when the first workspace is opened.
local.py         A workspace here: a worktree from `pool.py`, whose owner `lease.py` records.
                 `trash.py` deletes it, and `uncommitted.py` finds changes that would not land.
sandboxing.py    What its commands may reach. `git_view.py` is their git directory.
temp_folders.py  Their temp folder, where the sandbox cannot mount one.
shared_paths.py  Brings in installed dependencies. `manifests.py` says when to install again.
                 `editable_installs.py` points the user's own Python at the card's code.
                 `relocation.py` makes a copy use its new place.
packages.py      What a manifest would install. `lock_tools.py` knows each kind of lock file.
user_setup.py    Makes a `fleet open` worktree ready to run the tests.
"""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeVar

from board.errors import EnvironmentProblem, Outage
from fleet.test_results.cases import CheckResult
from fleet.test_results.running import ALL, Selected
from mcp_servers.processes import Process, Program
from mcp_servers.sandbox.launcher import Completed

if TYPE_CHECKING:
    from mcp_servers.hub.connection import Connection  # slow to load

_Result = TypeVar("_Result")
# Gives the commit of each ref that names a base, as it is now.
BaseRefs = Callable[[], Awaitable[Mapping[str, str]]]


class WorkspaceLost(Outage):
    """The workspace's machine is gone. Its checkpoints are safe, and a new one can be opened."""


@dataclass(frozen=True, slots=True)
class Failure:
    command: str
    result: Completed

    @property
    def headline(self) -> str:
        return f"`{self.command}` {self.result.verdict}"


class SetupFailed(EnvironmentProblem):
    def __init__(self, failure: Failure) -> None:
        super().__init__(f"{failure.headline}\n{failure.result.output}")
        self.failure = failure


class Workspace(Protocol):
    def tools(self, max_chars: int) -> "Connection":
        """The `workspace` server, for results of up to `max_chars` characters."""

    async def set_up(self, *, commit_manifests: bool = False) -> Failure | None:
        """Run `setup`, unless it has already passed on the manifests as they are now."""

    async def changed_files(self) -> list[str]:
        """The tracked files that are no longer as they were committed."""

    async def remake_lock(self, path: str) -> Failure | Mapping[str, bytes]:
        """Run the lock file's own tool as `setup` would run. Returns the files that it changed."""

    async def check(self, command: str, selected: Selected = ALL) -> CheckResult:
        """Run a command. Changes to tracked files are undone, and new files are not committed."""

    def beside(self, commit: str) -> AbstractAsyncContextManager["Workspace"]:
        """A clean checkout that takes this one's room on its machine, and so waits for none."""

    async def running_output(self) -> str:
        """The last lines so far from the check, `setup` or agent's command that is running."""

    def spawn(self, program: Program) -> AbstractAsyncContextManager[Process]:
        """Start a long-lived process here."""

    async def checkpoint(self) -> str | None:
        """Commit the changes to the branch. Returns the commit, or None if nothing changed."""


class Workspaces(Protocol):
    def open(
        self, commit: str, branch: str | None = None, start: str | None = None
    ) -> AbstractAsyncContextManager[Workspace]:
        """Open a workspace at the commit.

        With a branch, checkpoints are committed to it, and a last one is made on closing.
        Commands see the commit that the work began on as the ref `start`, and the bases by name.
        Without a branch, the workspace is a clean checkout that no agent has ever worked in.

        If the workspace is lost, the block is cancelled and `WorkspaceLost` is raised.
        """


async def in_clean_checkout(
    workspaces: Workspaces, commit: str, work: Callable[[Workspace], Awaitable[_Result]]
) -> _Result:
    """If the workspace is lost, the work is done again in another."""
    while True:
        with suppress(WorkspaceLost):
            async with workspaces.open(commit) as workspace:
                return await work(workspace)
