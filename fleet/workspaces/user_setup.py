"""Makes a `fleet open` worktree ready to run the tests, without running any of the card's code.

No sandbox stands between a person and the checkout, so the shared paths are copied, not linked.
"""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from board.errors import FleetError
from fleet import folders
from fleet.config.loading import load
from fleet.git import submodules
from fleet.git.command import GitError
from fleet.os_errors import lack_of_room
from fleet.user_worktree import UserWorktree
from fleet.workspaces.manifests import fingerprint
from fleet.workspaces.relocation import relocate
from fleet.workspaces.shared_paths import SharedPaths
from mcp_servers.sandbox.spec import Sharing

_MAX_COPY_BYTES = 20_000_000_000

Notice = Callable[[str], None]


async def set_up(opened: UserWorktree, notice: Notice) -> None:
    """Add what is missing. What is already there stays, since the person may have changed it."""
    commit = await opened.taken() or "HEAD"
    try:
        config = load(opened.project.checkout)
        paths = await SharedPaths.find(opened.project, config, Sharing.LAYERED)
    except FleetError as error:
        notice(f"The worktree has no dependencies or copied files.\n{error}")
        await _add_copies(opened, commit, [], notice)
    else:
        await _add_copies(opened, commit, [*paths.shared, *paths.copied], notice)
        _advise(opened, paths, config.setup, notice)
    await _add_submodules(opened, commit, notice)


async def _add_copies(opened: UserWorktree, commit: str, paths: list[str], notice: Notice) -> None:
    root, additions = opened.worktree.path, opened.additions()
    git = opened.worktree.git.with_env(GIT_LITERAL_PATHSPECS="1")
    # A path that the card has committed is the card's.
    wanted = dict.fromkeys([*additions.copies, *paths])
    additions.copies = [path for path in wanted if not await git("ls-tree", commit, "--", path)]
    # The card may have committed a link that leads out of the worktree.
    plain = [path for path in additions.copies if _is_plain(root / path)]
    if (old := Path(additions.root or root)) != root:
        for path in filter(lambda path: (root / path).exists(), plain):
            await asyncio.to_thread(relocate, root / path, old / path, {old: root})
    additions.root = str(root)
    opened.record(additions)
    for path in plain:
        if path in paths and not (root / path).exists():
            try:
                await asyncio.to_thread(_copy, opened.project.checkout, root, path)
            except OSError as error:
                if lack_of_room(error):
                    raise
                notice(f"{path} was not copied to the worktree: {str(error)[:300]}")


def _is_plain(path: Path) -> bool:
    return Path(os.path.realpath(path)) == path


def _copy(checkout: Path, root: Path, path: str) -> None:
    source, target = (checkout / path).resolve(), root / path
    if (size := folders.size_of(source)) > min(_MAX_COPY_BYTES, shutil.disk_usage(root).free / 2):
        raise OSError(f"at {size / 1e9:.1f} GB it is too large. Link it yourself if you need it.")
    # It is made aside, so that an interrupted copy never passes for a whole one.
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".copying-") as scratch:
        copy = Path(scratch, target.name)
        if source.is_dir():
            shutil.copytree(source, copy, symlinks=True, ignore=lambda *_: ["__pycache__"])
        else:
            shutil.copy2(source, copy)
        relocate(copy, source, {source: target, checkout: root})
        target.parent.mkdir(parents=True, exist_ok=True)
        copy.rename(target)


async def _add_submodules(opened: UserWorktree, commit: str, notice: Notice) -> None:
    root, additions = opened.worktree.path, opened.additions()
    for path, pin in (await submodules.pins(opened.worktree.git, commit, root)).items():
        folder, had = root / path, additions.submodules.get(path, pin)
        if not _is_plain(folder) or (had == pin and any(folder.glob("*"))):
            continue
        if await submodules.has_own_work(folder, had):
            notice(f"The card now pins {path} at {pin[:12]}. It is left as you have changed it.")
            continue
        try:
            await submodules.clone(pin, opened.project.checkout / path, folder)
        except GitError as error:
            notice(str(error))
        additions.submodules[path] = pin
        opened.record(additions)


def _advise(opened: UserWorktree, paths: SharedPaths, setup: list[str], notice: Notice) -> None:
    root = opened.worktree.path
    theirs = fingerprint(root, [path for path in paths.manifests if _is_plain(root / path)])
    changed = [path for path, digest in paths.manifests.items() if theirs.get(path) != digest]
    how = f" Run there: {' && '.join(setup)}" if setup else ""
    if changed and (paths.shared or setup):
        notice(
            f"The card differs from your checkout in {', '.join(changed[:3])}, so it may need "
            f"other dependencies. Read that change before you install them.{how}"
        )
    elif setup and not paths.shared:
        notice(f"Your checkout has no installed dependencies to copy.{how}")
    # An environment that is already active would import the checkout's code.
    for path in [*paths.shared, *paths.copied]:
        if (root / path / "pyvenv.cfg").exists():
            notice(f"To test the card's code, use the worktree's own Python: . {path}/bin/activate")
