"""Conflict cards: cards that fleet adds for commits that no card owns, and that no longer apply.

A person may have made those on the integration branch, or pushed them to the pull request. In
board format 1 a conflict card also carried other cards' work, and such a card still runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from board.cards import CLOSED, MAX_TITLE_CHARS, Branch, Card, Spec, State, Work
from board.store import Store
from fleet.formatting import escape_controls, one_line
from fleet.git.base import Base
from fleet.git.repository import Commit, Repository
from fleet.notices import Notices

_PRIORITY = 1000  # above any that people usually give


@dataclass(frozen=True)
class ConflictCards:
    store: Store
    repository: Repository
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

    async def make_children_wait(self) -> None:
        """Make each card whose parent's work is being brought over wait for the conflict card."""
        for conflict in await self.unfinished():
            carried = set(await carried_by(self.repository, conflict))
            async with self.store.write() as tx:
                for card in (await tx.cards()).values():
                    after = card.spec.after
                    if card.state is State.DONE or conflict.id in after:
                        continue
                    if carried.intersection(after):
                        await tx.edit(card, replace(card.spec, after=(*after, conflict.id)))

    async def carried_cards(self) -> set[str]:
        """The cards whose work an unfinished conflict card is bringing over."""
        return {
            each
            for card in await self.unfinished()
            for each in await carried_by(self.repository, card)
        }


async def carried_by(repository: Repository, card: Card) -> list[str]:
    commits = await repository.commits_of(card.branch.carried) if card.branch.carried else []
    return [card_id for commit in commits for card_id in commit.cards]
