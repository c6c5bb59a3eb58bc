"""Tells an agent when a command has changed something that will not be part of its work."""

import os
import re
import stat
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from pathlib import Path

from fleet.formatting import listed
from fleet.git.worktree import GENERATED
from fleet.workspaces.git_view import GitView
from mcp_servers.sandbox.bubblewrap import Bubblewrap
from mcp_servers.sandbox.launcher import Completed, Launcher

_CHANGES_THE_INDEX = re.compile(r"\bgit\b.*\b(add|mv|rm|update-index)\b")
_INSTALLS = re.compile(r"\b(pip3?|p?npm|yarn|bun|uv|poetry|pdm) (install|add|i)\b")
_STAGED = ("git", "diff", "--cached", "--raw", "--no-renames", "-z", "start")
_GIT_SECONDS = 30


class Uncommitted:
    def __init__(
        self,
        launcher: Callable[[], Launcher],
        view: GitView,
        would_commit: Callable[[str], Awaitable[bool]],
        *,
        has_setup: bool,
    ) -> None:
        self._launcher = launcher
        self._view = view
        self._would_commit = would_commit
        self._has_setup = has_setup
        self._in_submodules = set(self._submodule_files())

    async def notes_after(self, command: str, done: Completed) -> list[str]:
        notes = list(self._on_submodules())
        if self._view.has_stash:
            notes.append(
                "What is in git's stash is not part of your work. "
                "Pop it or drop it before you call finish."
            )
        if _CHANGES_THE_INDEX.search(command):
            notes += await self._on_the_index()
        if done.ok and _INSTALLS.search(command) and (shared := self._launcher().spec.shared):
            then = "fleet then installs it" if self._has_setup else "a person has to install it"
            notes.append(
                f"What a command installs in {listed(shared)} is gone when it ends. To add a "
                f"dependency, put it in the project's manifest: {then}."
            )
        return notes

    def _on_submodules(self) -> Iterator[str]:
        before, self._in_submodules = self._in_submodules, set(self._submodule_files())
        if changed := sorted({path for path, _ in before ^ self._in_submodules}):
            yield (
                f"Changes inside a submodule are never committed: {listed(changed)}. "
                "Do without them, or ask a person to change the submodule."
            )

    def _submodule_files(self) -> Iterator[tuple[str, int]]:
        """Each with the time of its last change. Bubblewrap refuses such changes itself."""
        launcher = self._launcher()
        root = launcher.spec.worktree
        for submodule in () if isinstance(launcher.sandbox, Bubblewrap) else launcher.spec.frozen:
            for folder, inner, names in os.walk(root / submodule):
                inner[:] = set(inner) - GENERATED
                for file in (Path(folder, name) for name in names):
                    if os.access(file, os.F_OK):
                        yield str(file.relative_to(root)), file.lstat().st_mtime_ns

    async def _on_the_index(self) -> list[str]:
        """Fleet commits files, so `add --force`, `rm --cached` and `--chmod` change nothing."""
        launcher = self._launcher()
        fields = (await launcher.run(_STAGED, _GIT_SECONDS)).output.split("\0")
        staged = list(zip(fields[::2], fields[1::2], strict=False))
        added = [path for change, path in staged if change.endswith(" A")][:20]
        ignored = [path for path in added if not await self._would_commit(path)]
        root = launcher.spec.worktree
        kept = [p for change, p in staged if change.endswith(" D") and os.path.lexists(root / p)]
        modes = [path for change, path in staged if _has_other_mode(root / path, change)]
        notes = {
            "Ignored files are not committed, even if staged: {}. Change .gitignore.": ignored,
            "A file stays in git for as long as it exists: {}. Delete it.": kept,
            "A file's own mode is committed, not the staged one: {}. Use chmod.": modes,
        }
        return [text.format(listed(paths)) for text, paths in notes.items() if paths]


def _has_other_mode(file: Path, change: str) -> bool:
    """`change` is from `git diff --raw`, whose second word is the staged mode."""
    with suppress(OSError):
        other = "100644" if file.lstat().st_mode & stat.S_IXUSR else "100755"
        return change.split()[1:2] == [other]
    return False
