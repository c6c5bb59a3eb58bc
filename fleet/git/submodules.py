"""Submodules in a worktree, taken from the user's own copies with no network.

An agent gets plain files. A person gets a clone, in which git's own commands work.
"""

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
        await _export_one(pin, checkout / path, target / path)
    return list(pinned)


async def pins(git: Git, commit: str, target: Path) -> dict[str, str]:
    """Each submodule's commit by its path, for a commit that is checked out at `target`."""
    if not (target / ".gitmodules").exists():
        return {}
    entries = (entry.split("\t", 1) for entry in await git.fields("ls-tree", "-r", "-z", commit))
    return {path: info.split()[2] for info, path in entries if info.startswith(SUBMODULE_MODE)}


async def _export_one(pin: str, source: Path, target: Path) -> None:
    folders.remove(target)
    target.mkdir(parents=True)
    if not (source / ".git").exists():
        return
    with tempfile.TemporaryDirectory() as scratch:
        git = Git(source, {"GIT_INDEX_FILE": f"{scratch}/index"})
        if not (await git.try_run("read-tree", pin)).ok:
            raise _lacking(source, pin)
        await git("checkout-index", "--all", f"--prefix={target}/")
    await export(Git(source), pin, source, target)


async def clone(pin: str, source: Path, target: Path) -> None:
    """Make `target` a clone of `source` at this commit, and likewise for those inside it."""
    if not (source / ".git").exists():
        return
    git = Git(target)
    if not (await Git(source).try_run("cat-file", "-e", f"{pin}^{{commit}}")).ok:
        raise _lacking(source, pin)
    if not (target / ".git").exists():
        folders.remove(target)
        await Git(source)("clone", "-q", "--no-checkout", "--origin=origin", ".", str(target))
    await git("config", "remote.origin.url", str(source))  # git-lfs looks there for its files
    await git("fetch", "-q", "--no-recurse-submodules", "origin", pin)  # it may be on no branch
    await git("checkout", "-q", "--detach", pin)
    if upstream := (await Git(source).try_run("config", "remote.origin.url")).text:
        await git("config", "remote.origin.url", upstream)
    for path, inner in (await pins(git, pin, target)).items():
        await clone(inner, source / path, target / path)


async def has_own_work(folder: Path, pin: str) -> bool:
    """Whether a person has edited, stashed or committed something in a clone that was at `pin`."""
    if not (folder / ".git").exists():
        return False
    git = Git(folder)
    moves = await git.try_run("log", "--walk-reflogs", "--format=%gs", "--all")
    return (
        bool(await git("status", "--porcelain", "--ignore-submodules=none"))
        or await git("rev-parse", "HEAD") != pin
        or any(move.startswith(("commit", "WIP on", "On ")) for move in moves.text.splitlines())
    )


def _lacking(source: Path, pin: str) -> GitError:
    return GitError(
        f"The submodule {source} lacks commit {pin[:12]}, which the project pins.",
        "Fetch it: git submodule update --init --recursive",
    )
