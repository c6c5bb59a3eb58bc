"""Cleans up after a runner that died. Git is the truth, and the board is corrected to match it.

The caller must hold the runner's lock. Only then is whatever is found here known to be left over.
"""

from pathlib import Path

from board.cards import State
from board.events import CardInterrupted
from board.store import Store
from fleet.git.base import Base
from fleet.git.card_branch import BRANCHES, CardBranch
from fleet.merge.landed import find_landed
from fleet.notices import Notices
from fleet.project import Project
from fleet.workspaces.pool import clear_abandoned, clear_external_homes


async def recover(project: Project, store: Store, base: Base, notices: Notices) -> None:
    _remove_stale_locks(project.git_dir)
    await notices.post(*await clear_abandoned(project))
    clear_external_homes(project)
    await find_landed(store, base)
    async with store.write() as tx:
        cards = await tx.cards()
        for card in cards.values():
            if card.state is State.RUNNING:
                await tx.move(card, CardInterrupted)
    for ref in await project.repository.refs(BRANCHES):
        owner = cards.get(ref.removeprefix(f"{BRANCHES}/"))
        if owner and owner.state is State.DONE:
            await CardBranch(project.repository, owner.id).archive()


def _remove_stale_locks(git_dir: Path) -> None:
    """Only those on fleet's own refs. Any other lock may belong to the user's running git."""
    for folder in ("refs/heads/fleet", "refs/fleet", "logs/refs/heads/fleet"):
        for lock in (git_dir / folder).rglob("*.lock"):
            lock.unlink(missing_ok=True)
