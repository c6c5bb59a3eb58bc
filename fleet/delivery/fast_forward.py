"""Fast-forwarding the base, whether or not it is checked out."""

from pathlib import Path

from board.cards import Work
from board.errors import Refused
from fleet.delivery.checkout import move_checkout
from fleet.git.base import DETACHED, Base
from fleet.git.command import Git

_UNDER_WAY = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


async def check_fast_forward(base: Base, work: Work) -> Path | None:
    """Refuse if the base cannot move now. Returns the folder where it is checked out, if any."""
    repository = base.repository
    _refuse_if_busy(base)
    detached = base.name == DETACHED
    folder = repository.git.folder if detached else await repository.checked_out_at(base.ref)
    changing = await repository.files(Work(await base.own_tip(), work.head))
    if folder and (blocking := await _edits_in_the_way(Git(folder), changing)):
        raise Refused(
            "\n  ".join(
                [f"Delivering would touch your uncommitted changes in {folder}:", *blocking]
            ),
            "Nothing was changed. Commit or move these, then run `fleet deliver` again.",
        )
    # Git would also fast-forward a branch that was reset, and so bring back the dropped commits.
    if await base.tip() != work.base:
        raise Refused(
            f"{base.name} moved while the delivery was being checked.",
            "Nothing was changed. Run `fleet deliver` again.",
        )
    return folder


async def fast_forward(base: Base, work: Work) -> None:
    before = await base.own_tip()
    if not (folder := await check_fast_forward(base, work)):
        await base.repository.set_ref(base.ref, work.head, expected=before)
        return
    await move_checkout(base.repository, folder, base.ref, Work(before, work.head))


async def _edits_in_the_way(git: Git, changing: list[str]) -> list[str]:
    status = await git.fields(
        "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"
    )
    return sorted({entry[3:] for entry in status} & set(changing))


def _refuse_if_busy(base: Base) -> None:
    """Refuse during a rebase or bisection of the base. Git does not list it as checked out."""
    common = base.repository.git_dir
    for folder in (common, *common.glob("worktrees/*")):
        for marker in filter(Path.is_file, (folder / name for name in _UNDER_WAY)):
            if base.name == DETACHED or marker.read_text(errors="replace").strip() in (
                base.ref,
                base.name,
            ):
                raise Refused(
                    f"A rebase or a bisection of {base.name} is under way.",
                    "Finish it, then run `fleet deliver` again.",
                )
