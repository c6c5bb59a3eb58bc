"""Moves the user's checkout to a later commit, wholly or not at all.

Git alone would write each file in place, and leave it cut short on a full disk or after a kill.
So git writes the new files aside, `swap.py` renames them in, and git then moves only its index
and the branch. The caller holds the board's write lock.
"""

import asyncio
import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from board.cards import Work
from board.errors import FleetError, Refused
from board.store.disk import flush
from fleet import folders
from fleet.delivery.swap import Exchange, Swap, digest
from fleet.git.command import Git, zero_separated
from fleet.git.repository import Repository
from fleet.git.settings import Settings

_SETTINGS = {
    "core.fsync": "all",  # which includes the index
    "index.sparse": "false",  # or git leaves out a file that takes the place of a folder
}
_UNFINISHED = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick"}


async def move_checkout(repository: Repository, checkout: Path, ref: str, work: Work) -> None:
    """Move `ref`, which is checked out there, from the work's base to its head."""
    git = replace(repository.git, folder=checkout, settings=_SETTINGS)
    await settle(repository)
    try:
        folder = _make_folder(repository, checkout)
        swap = await _write_aside(git, folder, work, await repository.files(work))
        await asyncio.to_thread(swap.apply)
        await _move_index(git, swap)
        moves = f"update ORIG_HEAD {work.base}\nupdate {ref} {work.head} {work.base}\n"
        await _or_refuse(git, "update-ref", "-m", "fleet deliver", "--stdin", stdin=moves)
        swap.mirror_submodules()
    finally:
        with suppress(FleetError, OSError):  # the next delivery tries again
            await settle(repository)


async def settle(repository: Repository) -> None:
    """End the last move. Whatever it has changed and HEAD does not have is taken back."""
    if not os.path.lexists(link := _link(repository)):
        return
    folder = link.readlink() if link.is_symlink() else link
    checkout = folder.parent if link.is_symlink() else repository.git_dir.parent
    if swap := Swap.load(checkout, folder):
        git = replace(repository.git, folder=checkout, settings=_SETTINGS)
        # That is all of them if the move was completed. The user may also have committed since.
        committed = await _differing(git, "diff-tree", "-r", swap.work.base, "HEAD")
        await asyncio.to_thread(swap.undo, committed)
        swap.remove_empty_folders()
        if rest := {each.path for each in swap.exchanges} - committed:
            await _unstage(git, rest, swap.work)
        swap.forget()
    folders.remove(folder)
    folders.remove(link)


async def _write_aside(git: Git, folder: Path, work: Work, paths: list[str]) -> Swap:
    checkout, new = git.folder, folder / "new"
    added = await _differing(git, "diff-tree", "-r", "--diff-filter=A", work.base, work.head)
    # These are taken before git finds the files unchanged, so that no later edit goes unseen.
    old = await asyncio.to_thread(_digests, checkout, [p for p in paths if p not in added])
    own = Path(await git("rev-parse", "--absolute-git-dir"))
    for marker, name in _UNFINISHED.items():
        if (own / marker).exists():
            raise Refused(
                f"A {name} is under way in {checkout}.",
                "Finish it, then run `fleet deliver` again.",
            )
    # If fleet was killed, its git may still be writing an earlier index.
    index = shutil.copy2(own / "index", folder / f"index-{os.getpid()}")
    trial = git.with_env(GIT_INDEX_FILE=str(index))
    await trial.try_run("update-index", "-q", "--refresh")
    await _or_refuse(trial, "read-tree", "-m", "-u", "--dry-run", work.base, work.head)
    new.mkdir()
    aside = replace(trial, folder=new, settings={**git.settings, **await _filters_in_checkout(git)})
    aside = aside.with_env(GIT_DIR=str(own), GIT_WORK_TREE=str(new), FLEET_CHECKOUT=str(checkout))
    await _or_refuse(aside, "read-tree", "-m", "-u", work.base, work.head)
    Path(index).unlink()  # which leaves room for the real one
    written = await asyncio.to_thread(_digests, new, paths)
    return Swap(checkout, folder, work, [Exchange(p, old.get(p), written[p]) for p in paths])


async def _filters_in_checkout(git: Git) -> dict[str, str]:
    """Settings that run each filter in the checkout, since it may be a script of the project."""
    filters = (await Settings.of(git)).checkout_filters
    return {name: f'cd "$FLEET_CHECKOUT" && {run}' for name, run in filters.items() if run}


async def _move_index(git: Git, swap: Swap) -> None:
    await _or_refuse(git, "read-tree", "-m", "-i", swap.work.base, swap.work.head)
    if (await Settings.of(git)).is_sparse:
        changed = await _differing(
            git, "diff-tree", "-r", "--diff-filter=d", swap.work.base, swap.work.head
        )
        absent = (path for path in changed if not os.path.lexists(git.folder / path))
        await git("update-index", "--skip-worktree", "-z", "--stdin", stdin=zero_separated(absent))
    await git.try_run("update-index", "-q", "--refresh")
    flush(Path(await git("rev-parse", "--absolute-git-dir")))


async def _unstage(git: Git, paths: set[str], work: Work) -> None:
    """Reset the index entries that are as the move made them. The user may have staged others."""
    staged = await _differing(git, "diff-index", "--cached", work.base)
    others = await _differing(git, "diff-index", "--cached", work.head)
    if ours := paths & staged - others:
        reset = ("reset", "-q", work.base, "--pathspec-from-file=-", "--pathspec-file-nul")
        await git.with_env(GIT_LITERAL_PATHSPECS="1")(*reset, stdin=zero_separated(ours))


async def _differing(git: Git, command: str, *args: str) -> set[str]:
    return set(
        await git.fields(command, "-z", "--name-only", "--ignore-submodules=none", *args, "--")
    )


async def _or_refuse(git: Git, *args: str, stdin: str = "") -> None:
    if not (output := await git.try_run(*args, stdin=stdin)).ok:
        raise Refused(
            f"Git would not fast-forward your checkout:\n{output.error}",
            "Nothing was changed. Deal with that, then run `fleet deliver` again.",
        )


def _digests(root: Path, paths: list[str]) -> dict[str, str | None]:
    return {path: digest(root, path) for path in paths}


def _link(repository: Repository) -> Path:
    """The folder of the move that is under way, or a symlink to it."""
    return repository.git_dir / "fleet" / "delivery"


def _make_folder(repository: Repository, checkout: Path) -> Path:
    """It must be on the checkout's disk, where the git directory may not be."""
    link = _link(repository)
    if repository.git_dir.parent == checkout and not repository.git_dir.is_mount():
        link.mkdir()
        return link
    link.symlink_to(folder := checkout / f".fleet-delivery-{os.getpid()}")
    flush(link.parent)
    folder.mkdir()
    (folder / ".gitignore").write_text("*\n")
    return folder
