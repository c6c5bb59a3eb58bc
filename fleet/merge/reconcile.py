"""Corrects the board by what a snapshot found in git, before a stack is rebuilt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from board.cards import MAX_TITLE_CHARS, Branch, Card, Landing, PullRequest, Spec
from board.events import CardCancelled, CardDelivered, CardFoundLanded
from board.store import Store, Transaction
from fleet.config.schema import Config
from fleet.git.base import Base
from fleet.git.integration import Integration
from fleet.git.repository import Commit
from fleet.merge.snapshot import Snapshot, take_snapshot
from fleet.merge.withdraw import withdraw
from fleet.notices import Notices


@dataclass(frozen=True)
class Reconciler:
    config: Config
    store: Store
    base: Base
    branch: Integration
    notices: Notices

    async def reconcile(self) -> Snapshot:
        """Returns a snapshot on which the board and git agree. The caller holds the lock."""
        await self.find_landed()
        snapshot = await take_snapshot(self.store, self.base, self.branch)
        async with self.store.write() as tx:
            await mark_delivered(tx, snapshot.delivered, snapshot.arrivals)
            await self._adopt(tx, snapshot.unknown)
            await self._requeue(tx, snapshot.missing)
            await self._cancel(tx, snapshot.dropped)
        if snapshot.dropped:
            ids = ", ".join(card.id for card in snapshot.dropped)
            await self.notices.post(
                f"{self.base.name} no longer has {ids}. "
                "They are cancelled, and `fleet retry` brings one back."
            )
        if snapshot.unknown or snapshot.missing or snapshot.dropped:
            return await take_snapshot(self.store, self.base, self.branch)
        return snapshot

    async def find_landed(self) -> None:
        """Mark as done each card that landed in git just before its runner died."""
        holders = (self.branch.last, self.branch.ref, self.base.ref)
        for card in filter(self.base.is_target_of, await self.store.landing()):
            commit = str(card.landing.candidate)
            if any([await self.base.repository.contains(ref, commit) for ref in holders]):
                async with self.store.write() as tx:
                    if current := await tx.find(card.id):
                        landing = replace(card.landing, commit=commit)
                        await tx.move(current, CardFoundLanded, landing=landing)

    async def _adopt(self, tx: Transaction, commits: Sequence[Commit]) -> None:
        """Make a card of each commit, so that it can be reviewed, undone and delivered."""
        if not commits:
            return
        repository = self.base.repository
        pushed = await repository.log(
            "--ignore-missing", self.branch.pushed, f"^{commits[0].parent}"
        )
        offered, files = {commit.identity for commit in pushed}, await repository.files_of(commits)
        for commit in commits:
            title = " ".join(commit.subject.split())[:MAX_TITLE_CHARS] or commit.cards[0]
            spec = Spec(title.encode(errors="replace").decode(), base=self.branch.into)
            was_offered = commit.identity in offered
            await tx.move(
                await tx.add(spec, await tx.id_like(commit.cards[0])),
                CardFoundLanded,
                branch=Branch(files=tuple(sorted(files[commit.id]))),
                landing=Landing(
                    commit=commit.id,
                    identity=commit.identity,
                    checked=bool(self.config.merge_checks),
                    approved=was_offered,
                ),
                request=PullRequest(is_joint=was_offered),
            )

    async def _requeue(self, tx: Transaction, cards: Sequence[Card]) -> None:
        for card in cards:
            if current := await still_stacked(tx, card):
                await withdraw(tx, self.base.repository, current, f"{self.branch.name} had lost it")

    async def _cancel(self, tx: Transaction, cards: Sequence[Card]) -> None:
        reason = f"it was delivered, and then reset off {self.base.name}"
        for card in (await tx.cards([card.id for card in cards])).values():
            card = await withdraw(tx, self.base.repository, card, reason)
            await tx.move(card, CardCancelled, reason=reason)


async def still_stacked(tx: Transaction, card: Card) -> Card | None:
    """The card as it is now, unless it has left the stack since it was read."""
    now = await tx.find(card.id)
    return now if now and now.is_stacked and now.landing.identity == card.landing.identity else None


async def mark_delivered(
    tx: Transaction, cards: Sequence[Card], arrivals: Sequence[Commit] = ()
) -> None:
    """Mark the cards as delivered. If one's commit is among `arrivals`, store that hash."""
    commits = {commit.identity: commit.id for commit in arrivals if len(commit.changes) <= 1}
    for card in cards:
        if current := await still_stacked(tx, card):
            was = current.landing
            commit = commits.get(str(was.identity), was.commit)
            landing = replace(was, commit=commit, delivered=True)
            await tx.move(current, CardDelivered, landing=landing)
