"""A fresh clone has no board. What earlier clones did for a plan's cards is found in git."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from board.cards import Card, Landing, State, Work
from board.errors import EnvironmentProblem
from board.events import CardFoundLanded
from board.store import Store
from fleet.config.schema import Config
from fleet.git import integration
from fleet.git.base import Base
from fleet.git.card_branch import BRANCHES, CardBranch
from fleet.git.card_identity import Name, by_name, name_of
from fleet.git.command import GitError
from fleet.git.delivered import undelivered
from fleet.git.integration import Integration
from fleet.git.remote import MIRRORED, OFFERED, Remote
from fleet.notices import Notices

_UNSTARTED = (State.DRAFT, State.QUEUED)


@dataclass(frozen=True)
class EarlierClones:
    config: Config
    store: Store
    base: Base
    notices: Notices

    async def adopt_work(self) -> None:
        if not (cards := await self._candidates()):
            return
        await self.base.fetch()
        theirs = await self._fetch()
        base = await self.base.tip()
        delivered = by_name(await self.base.repository.log("--grep=Fleet-Card: ", base))
        delivered = await self._squashed(theirs, base, _names(cards) - delivered.keys()) | delivered
        pending = await self._go_on_from(theirs.get(f"{MIRRORED}/{integration.REF}"), base)
        await self._mark_done(cards, delivered, pending)
        for card in cards:
            if _name(card) not in delivered and _name(card) not in pending:
                await self._take_unfinished(card, theirs.get(f"{MIRRORED}/{BRANCHES}/{card.id}"))

    async def known_to_have_landed(self) -> list[Card]:
        """The cards that have landed as far as this clone can tell, with nothing fetched."""
        if not (cards := await self._candidates()):
            return []
        refs = (self.base.ref, f"--glob=refs/*/{integration.NAME}*")
        landed = by_name(
            await self.base.repository.log("--ignore-missing", "--grep=Fleet-Card: ", *refs)
        )
        return [card for card in cards if _name(card) in landed]

    async def _candidates(self) -> list[Card]:
        board = (await self.store.cards()).values()
        return [
            card
            for card in board
            if card.planned and not card.progress.claims and card.state in _UNSTARTED
        ]

    async def _fetch(self) -> dict[str, str]:
        """Fleet's refs on the remote, with the whole history: a card may lie anywhere in it."""
        try:
            return await (await Remote.of(self.base)).mirror()
        except GitError as error:
            if await self.base.repository.is_shallow():
                raise EnvironmentProblem(
                    f"This clone is shallow, and its history cannot be fetched.\n{error}",
                    "Landed cards would be done again. Let git fetch, or clone in full.",
                ) from error
            await self.notices.post(
                f"The remote was not asked what other clones have done. {error}"
            )
        except EnvironmentProblem:
            pass  # there is no remote
        return {}

    async def _squashed(
        self, theirs: dict[str, str], base: str, wanted: set[Name]
    ) -> dict[Name, str]:
        """Find cards whose trailers a squash dropped, by the changes that were offered."""
        repository, found = self.base.repository, dict[Name, str]()
        for tip in (
            commit for ref, commit in theirs.items() if ref.startswith(f"{MIRRORED}/{OFFERED}")
        ):
            commits = await repository.commits_of(Work(base, tip))
            if (wanted - found.keys()) & by_name(commits).keys():
                pending = {commit.id for commit in await undelivered(repository, tip, base)}
                found |= by_name(commit for commit in commits if commit.id not in pending)
        return found

    async def _go_on_from(self, theirs: str | None, base: str) -> dict[Name, str]:
        """Returns the cards on the integration branch. If this clone has one, it stays."""
        repository = self.base.repository
        ours = await repository.resolve(integration.REF) or await repository.resolve(
            integration.LAST
        )
        if theirs and not ours:
            await Integration(repository).ensure(ours := theirs)
            await repository.set_ref(integration.PUSHED, theirs)
        return by_name(await repository.log(ours, f"^{base}")) if ours else {}

    async def _mark_done(
        self, cards: Sequence[Card], delivered: dict[Name, str], pending: dict[Name, str]
    ) -> None:
        async with self.store.write() as tx:
            for card in cards:
                commit = delivered.get(_name(card)) or pending.get(_name(card))
                if commit and (current := await tx.find(card.id)):
                    landing = Landing(
                        commit=commit,
                        checked=bool(self.config.merge_checks_for([card])),
                        delivered=_name(card) in delivered,
                    )
                    await tx.move(current, CardFoundLanded, landing=landing)

    async def _take_unfinished(self, card: Card, tip: str | None) -> None:
        branch = CardBranch(self.base.repository, card.id)
        if not tip or _name(card) not in by_name(
            await self.base.repository.log("-1", "--grep=^Fleet-Unfinished: ", tip)
        ):
            return
        await branch.become(tip)
        origin = (await branch.existing_work()).base
        async with self.store.write() as tx:
            if current := await tx.find(card.id):
                await tx.update(
                    current,
                    progress=replace(current.progress, claims=1),
                    branch=replace(current.branch, started=True, origin=origin),
                )
        await self.notices.post(f"Card {card.id} goes on from the work that the remote has for it.")


def _name(card: Card) -> Name:
    return name_of(card.id, card.spec.title)


def _names(cards: Sequence[Card]) -> set[Name]:
    return set(map(_name, cards))
