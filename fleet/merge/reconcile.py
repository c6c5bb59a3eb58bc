"""Corrects the board by what a snapshot found in git, before a stack is rebuilt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from board.cards import MAX_TITLE_CHARS, Branch, Card, Spec, Work
from board.events import CardCancelled, CardDelivered, CardFoundLanded
from board.graph import scope_of
from board.store import Store, Transaction
from fleet.config.schema import Config
from fleet.git.base import Base
from fleet.git.integration import Integration
from fleet.git.repository import Commit
from fleet.merge import pushed_work, reverted_cards
from fleet.merge.conditions import Conditions, parents_of
from fleet.merge.merged_anyway import notice_merges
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
            await self._adopt(tx, snapshot)
            await self._requeue(tx, snapshot.missing)
            await self._cancel(tx, snapshot.dropped)
        await notice_merges(self.store, self.base, snapshot.base_tip, snapshot.arrivals)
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

    async def _adopt(self, tx: Transaction, snapshot: Snapshot) -> None:
        """Make a card of each unknown commit, so that it can be reviewed, undone and delivered."""
        if not (commits := snapshot.unknown):
            return
        repository = self.base.repository
        known = await Conditions.read(self.branch, snapshot.base_tip)
        files, adopted = await repository.files_of(commits), set()
        ids = {each.identity: each.card.id for each in snapshot.changes if each.card}
        for commit in commits:
            title = " ".join(commit.subject.split())[:MAX_TITLE_CHARS] or commit.cards[0]
            title, verify = title.encode(errors="replace").decode(), known.checks_of(commit)
            spec = Spec(title, verify=verify, base=self.branch.into)
            card = await tx.add(spec, await tx.id_like(commit.cards[0]))
            card = replace(card, branch=Branch(files=tuple(sorted(files[commit.id]))))
            await known.restore(tx, card, commit, checked=bool(self.config.merge_checks or verify))
            await reverted_cards.restore(tx, repository, card, commit)
            ids[commit.identity] = card.id
            adopted.add(card.id)
        stack = await repository.commits_of(Work(snapshot.base_tip, snapshot.tip))
        await _link(tx, [(ids[c.identity], c) for c in stack if c.identity in ids], adopted)

    async def _requeue(self, tx: Transaction, cards: Sequence[Card]) -> None:
        for card in cards:
            if current := await still_stacked(tx, card):
                await withdraw(tx, self.base.repository, current, f"{self.branch.name} had lost it")

    async def _cancel(self, tx: Transaction, cards: Sequence[Card]) -> None:
        reason = f"it was delivered, and then reset off {self.base.name}"
        for card in (await tx.cards([card.id for card in cards])).values():
            card = await withdraw(tx, self.base.repository, card, reason)
            await tx.move(card, CardCancelled, reason=reason)


async def _link(tx: Transaction, stack: Sequence[tuple[str, Commit]], adopted: set[str]) -> None:
    """Restore the dependencies to and from the adopted cards. `stack` has each card's id."""
    board, by_old_id, below = await tx.cards(), dict[str, str](), list[str]()
    linked = []
    for card_id, commit in stack:
        if (named := parents_of(commit)) is not None:
            parents = [by_old_id[each] for each in named if each in by_old_id]
        elif card_id in adopted:  # it may need any card below it
            parents, below = below, []
        else:
            parents = []
        if card_id not in adopted:  # its plan has named its parents, and may have turned round
            parents = [p for p in parents if p in adopted and card_id not in scope_of(board, [p])]
        if parents:
            card = board[card_id]
            after = tuple(dict.fromkeys([*card.spec.after, *parents]))
            board[card_id] = replace(card, spec=replace(card.spec, after=after))
            linked.append(board[card_id])
        by_old_id |= dict.fromkeys(commit.cards, card_id)
        below.append(card_id)
    await tx.edit_all(linked)


async def still_stacked(tx: Transaction, card: Card) -> Card | None:
    """The card as it is now, unless it has left the stack since it was read."""
    now = await tx.find(card.id)
    return now if now and now.is_stacked and now.landing.identity == card.landing.identity else None


async def mark_delivered(
    tx: Transaction, cards: Sequence[Card], arrivals: Sequence[Commit] = ()
) -> None:
    """Mark the cards as delivered. If one's commit is among `arrivals`, store that hash."""
    commits = {commit.identity: commit.id for commit in arrivals if len(commit.changes) <= 1}
    stacked = [current for card in cards if (current := await still_stacked(tx, card))]
    for card in stacked:
        commit = commits.get(str(card.landing.identity), card.landing.commit)
        landing = replace(card.landing, commit=commit, delivered=True)
        await tx.move(card, CardDelivered, landing=landing)
    await pushed_work.forget(tx, stacked)
