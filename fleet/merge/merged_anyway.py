"""Corrects the board when a base receives a card that had been taken back."""

from collections.abc import Sequence
from dataclasses import replace

from board.cards import Branch, Card, Landing, Spec, State
from board.events import CardFoundLanded, Notice
from board.store import Store, Transaction
from board.store.facts import Pushed
from fleet.git.base import Base
from fleet.git.delivered import delivered_among, identities_in, includes
from fleet.git.repository import Commit
from fleet.merge import pushed_work

_WHY = "it was merged, although it had been taken back"


async def notice_merges(store: Store, base: Base, tip: str, arrivals: Sequence[Commit]) -> bool:
    """`arrivals` are the latest commits of the base, up to `tip`. Returns whether any had one."""
    repository, named, found = base.repository, identities_in(arrivals), False
    for key, record in (await pushed_work.withdrawn(store) if arrivals else {}).items():
        identity = pushed_work.identity_of(key)
        if not (base.is_named(record.base) and (record.is_offered or identity in named)):
            continue
        card = await pushed_work.card_of(store, record)
        if not (pushed_work.is_taken_back(record, card) or _waits_unchanged(card)):
            continue
        own = [each for each in arrivals if each.changes == [identity]]
        commits = own[:1] or await repository.log("--ignore-missing", "--no-walk", record.commit)
        if not commits:
            continue
        # Once it was taken out, a request's history or text may still name it.
        if await (
            delivered_among(repository, commits, arrivals)
            if record.is_offered
            else includes(repository, tip, commits[0].work)
        ):
            found, files = True, await repository.files(commits[0].work)
            landing = Landing(commit=commits[0].id, identity=identity, delivered=True)
            async with store.write() as tx:
                if await pushed_work.drop(tx, identity):  # no other process was first
                    await _correct(tx, base, record, landing, files)
    return found


def _waits_unchanged(card: Card | None) -> bool:
    """Whether it left the stack with a parent, and would land again as it was."""
    return bool(card and card.state is State.MERGING and card.landing.withdrawn)


async def _correct(
    tx: Transaction, base: Base, record: Pushed, landing: Landing, files: Sequence[str]
) -> None:
    if not (card := await pushed_work.card_of(tx, record)):
        card = await tx.add(Spec(record.title, base=record.base), await tx.id_like(record.card))
        card = replace(card, branch=Branch(files=tuple(files)))
    elif not (card.state is State.CANCELLED or _waits_unchanged(card)):
        text = f"{base.name} has the version of {card.id} that you sent back. It was merged."
        await tx.record(Notice(text, card=card.id))
        return
    await tx.move(card, CardFoundLanded, reason=_WHY, landing=landing)
    await pushed_work.forget(tx, [card])
    text = (
        f"{card.id} was taken back, but it is merged into {base.name}, so it counts as delivered. "
        f"`fleet undo {card.id}` adds a card that reverts it."
    )
    await tx.record(Notice(text, card=card.id))
