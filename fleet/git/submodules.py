"""Submodules in a worktree: plain files, taken from the user's own copies with no network."""

import tempfile
from pathlib import Path

from fleet import folders
from fleet.git.command import Git, GitError
from fleet.git.patch import SUBMODULE_MODE


async def export(git: Git, commit: str, checkout: Path, target: Path) -> list[str]:
    """Fill in the commit's submodules under `target`, and return their paths.

    One that the user has not initialised stays empty, as it is for them.
    """
    pinned = await pins(git, commit, target)
    for path, pin in pinned.items():
        await export_one(pin, checkout / path, target / path)
    return list(pinned)


async def pins(git: Git, commit: str, target: Path) -> dict[str, str]:
    """Each submodule's commit by its path, for a commit that is checked out at `target`."""
    if not (target / ".gitmodules").exists():
        return {}
    entries = (entry.split("\t", 1) for entry in await git.fields("ls-tree", "-r", "-z", commit))
    return {path: info.split()[2] for info, path in entries if info.startswith(SUBMODULE_MODE)}


async def export_one(pin: str, source: Path, target: Path) -> None:
    folders.remove(target)
    target.mkdir(parents=True)
    if not (source / ".git").exists():
        return
    with tempfile.TemporaryDirectory() as scratch:
        git = Git(source, {"GIT_INDEX_FILE": f"{scratch}/index"})
        if not (await git.try_run("read-tree", pin)).ok:
            raise GitError(
                f"The submodule {source} lacks commit {pin[:12]}, which the project pins.",
                "Fetch it: git submodule update --init --recursive",
            )
        await git("checkout-index", "--all", f"--prefix={target}/")
    await export(Git(source), pin, source, target)
