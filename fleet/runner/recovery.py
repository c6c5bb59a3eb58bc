"""After a crash, git is the truth and the board is brought into line with it.

All of this needs the runner's lock: only then is whatever it finds known to be left over.
"""

from board.cards import State
from board.events import (
    CardInterrupted,
)
from fleet.attempt.engine import Engine
from fleet.git.card_branch import BRANCHES, CardBranch
from fleet.merge.landed import find_landed
from fleet.workspaces.pool import clear_abandoned, clear_external_homes


async def recover(engine: Engine) -> None:
    _remove_stale_locks(engine)
    await engine.notice(*await clear_abandoned(engine.project))
    clear_external_homes(engine.project)
    await find_landed(engine)
    async with engine.store.write() as tx:
        cards = await tx.cards()
        for card in cards.values():
            if card.state is State.RUNNING:
                await tx.move(card, CardInterrupted)
    for ref in await engine.repository.refs(BRANCHES):
        owner = cards.get(ref.removeprefix(f"{BRANCHES}/"))
        if owner and owner.state is State.DONE:
            await CardBranch(engine.repository, owner.id).archive()


def _remove_stale_locks(engine: Engine) -> None:
    """Only on fleet's own refs. Any other lock may be the user's git at work."""
    git_dir = engine.repository.git_dir
    for folder in ("refs/heads/fleet", "refs/fleet", "logs/refs/heads/fleet"):
        for lock in (git_dir / folder).rglob("*.lock"):
            lock.unlink(missing_ok=True)
