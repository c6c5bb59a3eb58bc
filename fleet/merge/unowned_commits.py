"""Conflict cards: cards that fleet adds for commits that no card owns, and that no longer apply.

A person may have made those on the integration branch, or pushed them to the pull request.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from board.cards import CLOSED, MAX_TITLE_CHARS, Branch, Card, Spec, Work
from board.store import Store
from fleet.formatting import escape_controls, one_line
from fleet.git.base import Base
from fleet.git.repository import Commit
from fleet.notices import Notices

_PRIORITY = 1000  # above any that people usually give


@dataclass(frozen=True)
class ConflictCards:
    store: Store
    notices: Notices

    async def unfinished(self) -> list[Card]:
        cards = (await self.store.cards()).values()
        return [card for card in cards if card.branch.carried and card.state not in CLOSED]

    async def add(self, commits: Sequence[Commit], base: Base, problem: str) -> None:
        """Make a card of the commits. Its agent finds the conflict in its files."""
        work = Work(commits[0].parent, commits[-1].id)
        card_id = f"conflict-{work.head[:7]}"
        spec = Spec(
            escape_controls(one_line(f"Bring over: {commits[0].subject}", MAX_TITLE_CHARS)),
            escape_controls(
                "\n".join([f"This work {problem}. Make it fit:", *(c.subject for c in commits)])
            ),
            priority=_PRIORITY,
            base=None if base.is_default else base.name,
        )
        async with self.store.write() as tx:
            if not await tx.find(card_id):
                await tx.update(await tx.add(spec, card_id), branch=Branch(carried=work))
        await self.notices.post(
            f"{commits[0].subject!r} {problem}. The new card {card_id} resolves that."
        )
