"""Conflict cards: cards that fleet adds to bring over commits which no longer apply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from board.cards import CLOSED, Branch, Card, Spec, State, Work
from board.store import Store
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

    async def add(self, commits: Sequence[Commit], problem: str, *, review: bool = False) -> None:
        """Make a card of the commits. Its agent finds the conflict in its files."""
        work = Work(commits[0].parent, commits[-1].id)
        card_id = f"conflict-{work.head[:7]}"
        checks = (check for card in await self.owners_of(commits) for check in card.spec.verify)
        spec = Spec(
            f"Bring over: {commits[0].subject}",
            "\n".join([f"This work {problem}. Make it fit:", *(c.subject for c in commits)]),
            verify=tuple(dict.fromkeys(checks)),
            priority=_PRIORITY,
            review=review,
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
            assert conflict.branch.carried
            commits = await self.repository.commits_of(conflict.branch.carried)
            carried = {card.id for card in await self.owners_of(commits)}
            async with self.store.write() as tx:
                for card in (await tx.cards()).values():
                    after = card.spec.after
                    if card.state is State.DONE or conflict.id in after:
                        continue
                    if carried.intersection(after):
                        await tx.edit(card, replace(card.spec, after=(*after, conflict.id)))

    async def owners_of(self, commits: Sequence[Commit]) -> list[Card]:
        """The cards on the board that these commits' trailers name."""
        found = [await self.store.find(card_id) for commit in commits for card_id in commit.cards]
        return [card for card in found if card]
