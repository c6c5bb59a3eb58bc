"""A node's copy of a repository's commits. The node's actors share it, and later runs reuse it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from filelock import AsyncFileLock

from board.errors import EnvironmentProblem
from fleet.git.command import Git, check_version
from fleet.git.repository import Repository
from fleet.project import Project, fleet_home
from fleet.workspaces.cluster.node_config import NodeConfig
from mcp_servers.atomic_write import write_atomically

_TIP_REFS = "refs/fleet/had"
_MAX_TIPS = 32


@dataclass(frozen=True)
class NodeRepository(Project):
    """`checkout` is `cluster.checkout`, or else an empty folder. Git runs in the cache instead."""

    @classmethod
    @asynccontextmanager
    async def open(cls, node_config: NodeConfig) -> AsyncIterator[Self]:
        """Create or update the repository. Other actors wait until the block has ended."""
        check_version()
        folder = fleet_home() / "caches" / node_config.cache_name
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        checkout = Path(node_config.config.cluster.checkout or folder).resolve()
        if checkout != folder and not (checkout / ".git").exists():
            raise EnvironmentProblem(
                f"cluster.checkout is {checkout}, and there is no clone there.",
                "Put one on every node, or leave the key out.",
            )
        async with AsyncFileLock(folder / "joining.lock"):
            await Git(folder)(
                "init", "-q", "--template=", f"--object-format={node_config.hash_name}"
            )
            (folder / ".git/info").mkdir(exist_ok=True)
            for name, content in node_config.git_files.items():
                write_atomically(folder / ".git" / name, content)
            yield cls(checkout, folder / ".git")

    @cached_property
    def repository(self) -> Repository:
        repository = Repository(Git(self.git_dir.parent), self.git_dir)
        repository.worktree_lock = AsyncFileLock(self.git_dir / "worktrees.lock")
        return repository

    async def has(self, wanted: Sequence[str]) -> bool:
        """Whether these commits are complete. An interrupted transfer may have left out files."""
        walk = ("rev-list", "--objects", "--quiet", "--stdin", "--not", f"--glob={_TIP_REFS}")
        return (await self.repository.git.try_run(*walk, stdin="\n".join([*wanted, ""]))).ok

    async def tips(self) -> list[str]:
        """The commits that are known to be complete, newest first."""
        return list((await self.repository.refs("--sort=-committerdate", _TIP_REFS)).values())

    async def remember(self, commit: str) -> None:
        """Record a complete commit. Losing a race with another actor only costs a larger bundle."""
        old = (each for each in (await self.tips())[_MAX_TIPS:] if each != commit)
        lines = [
            f"update {_TIP_REFS}/{commit} {commit}",
            *(f"delete {_TIP_REFS}/{each}" for each in old),
            "",
        ]
        await self.repository.git.try_run("update-ref", "--stdin", stdin="\n".join(lines))
