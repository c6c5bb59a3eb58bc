"""A card may change while its batch is built. The queue looks again before it lands the card."""

from dataclasses import replace

import pytest

from board.cards import Card, Progress, Spec, State
from board.store import Store
from fleet.merge.queue import _still_merging


@pytest.mark.parametrize(
    ("changes", "parent_state", "may_land"),
    [
        ({}, State.DONE, True),
        ({"state": State.CANCELLED}, State.DONE, False),
        ({"progress": Progress(claims=1)}, State.DONE, False),
        ({"spec": Spec("Edited", after=("parent",))}, State.DONE, False),
        ({}, State.CANCELLED, False),
    ],
    ids=["unchanged", "cancelled", "run again", "edited", "parent undone"],
)
async def test_only_an_unchanged_card_lands(tmp_path, changes, parent_state, may_land):
    built = Card("a", Spec("A", after=("parent",)), State.MERGING)
    async with Store.open(tmp_path / "fleet") as store, store.write() as tx:
        parent = Card("parent", Spec("Parent"), parent_state)
        _, now = await tx.add_all([parent, replace(built, **changes)])
        found = await _still_merging(tx, replace(built, serial=now.serial))
    assert found == (now if may_land else None)
