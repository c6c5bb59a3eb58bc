"""Refuses a tree whose checks pass only after `setup` has brought a tracked file up to date."""

from dataclasses import dataclass

from board.cards import Work
from fleet.formatting import listed
from fleet.gates.checks import Checks
from fleet.workspaces import Failure
from mcp_servers.sandbox.launcher import Completed

_ADVICE = (
    "What is committed there is out of date. `setup` has now run in your worktree too. Fleet "
    "commits what it wrote to a lock file. To commit what it wrote to another file, `touch` that."
)


@dataclass(frozen=True, slots=True)
class StaleFiles(Failure):
    paths: tuple[str, ...]

    @property
    def headline(self) -> str:
        return f"`setup` has to change {listed(self.paths)}"


async def stale_files(checks: Checks, work: Work) -> StaleFiles | None:
    """A file that `setup` changes without the work too is not the work's fault."""
    if not (mended := await checks.mended_by_setup(work.head)):
        return None
    anyway = await checks.mended_by_setup(work.base)
    paths = tuple(path for path in mended if path not in anyway)
    return StaleFiles("setup", Completed(0, _ADVICE), paths) if paths else None
