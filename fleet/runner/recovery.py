"""Cleans up after a runner that died. Git is the truth, and the board is corrected to match it.

The caller must hold the runner's lock. Only then is whatever is found here known to be left over.
"""

from pathlib import Path

from board.cards import State
from board.store import Store
from board.store.facts import Fact
from fleet.formatting import listed
from fleet.git.base import DETACHED, Base
from fleet.git.card_branch import BRANCHES, CardBranch, archive
from fleet.merge.stacks import Stacks
from fleet.notices import Notices
from fleet.project import Project
from fleet.workspaces.pool import clear_abandoned, clear_external_homes


async def recover(project: Project, store: Store, stacks: Stacks, notices: Notices) -> None:
    _remove_stale_locks(project.git_dir)
    await notices.post(*await clear_abandoned(project))
    clear_external_homes(project)
    for stack in await stacks.for_cards(await store.landing()):
        await stack.reconciler.find_landed()
    # Inside the transaction, so that no `fleet undo` restores a branch that is then archived.
    async with store.write() as tx:
        cards = await tx.cards()
        for card in cards.values():
            if card.state is State.RUNNING:
                await tx.interrupt(card)
        owners = (
            cards.get(ref.removeprefix(f"{BRANCHES}/"))
            for ref in await project.repository.refs(BRANCHES)
        )
        if done := [
            CardBranch(project.repository, card.id)
            for card in owners
            if card and card.state is State.DONE
        ]:
            await archive(project.repository, done)
    await _remember_base(store, stacks.default.base, notices)


async def _remember_base(store: Store, base: Base, notices: Notices) -> None:
    """Keep the base that the config names, so that a config without one does not change it."""
    before = await store.get_fact(Fact.SETTING, "base")
    if base.name in (before, DETACHED) or not (base.remote or await base.exists()):
        return
    async with store.write() as tx:
        await tx.set_fact(Fact.SETTING, "base", base.name)
        moving = [c for c in (await tx.cards()).values() if c.is_stacked and not c.spec.base]
    if before and moving:
        await notices.post(
            f"The base was {before}, and the config now says {base.name}. "
            f"These undelivered cards move to it: {listed([card.id for card in moving])}."
        )


def _remove_stale_locks(git_dir: Path) -> None:
    """Remove git's lock files on fleet's refs. Any other may belong to the user's running git."""
    for folder in ("refs/heads/fleet", "refs/fleet", "logs/refs/heads/fleet"):
        for lock in (git_dir / folder).rglob("*.lock"):
            lock.unlink(missing_ok=True)
