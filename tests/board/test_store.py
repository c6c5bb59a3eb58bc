import asyncio
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from board import ids
from board.cards import Spec, State
from board.errors import EnvironmentProblem, InvalidInput, Refused
from board.events import CardCancelled, CardRetried
from board.store import Claim, Store, Superseded, schema
from board.store.watching import listening, watching_others


async def add(store, card_id, *after, **fields):
    async with store.write() as tx:
        return await tx.add(Spec(f"Do {card_id}", after=after, **fields), card_id)


async def move(store, card_id, event):
    async with store.write() as tx:
        return await tx.move(await tx.card(card_id), event)


async def test_a_card_comes_back_as_it_was_saved(store):
    await add(store, "b")
    await add(store, "a")
    card = await add(
        store, "c", "B", "a", "b", body="'); DROP TABLE cards; -- é", verify=("x", "y")
    )
    assert await store.card("C") == card
    assert card.spec.after == ("b", "a")


async def test_a_cycle_is_refused_with_its_path_and_changes_nothing(store):
    first = await add(store, "a")
    await add(store, "b", "a")
    await add(store, "c", "b")
    with pytest.raises(InvalidInput, match="a -> b -> c -> a"):
        async with store.write() as tx:
            await tx.edit(first, Spec("Changed", after=("c",)))
    assert await store.card("a") == first
    assert len(await store.events()) == 3


@pytest.mark.parametrize(
    "bad", ["", "a b", "-a", "a/b", "..", "a..b", "a.", "x.lock", "é", "a\n", "x" * 65]
)
async def test_unsafe_ids_are_refused_with_the_rule(store, bad):
    with pytest.raises(InvalidInput, match="letters, digits"):
        await add(store, bad)


async def test_letter_case_does_not_tell_ids_apart(store):
    await add(store, "Parse")
    with pytest.raises(InvalidInput, match="taken"):
        await add(store, "pARSE")


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.text())
def test_any_title_gives_a_free_id_that_git_accepts(title):
    first = ids.IdAllocator([]).name(title)
    second = ids.IdAllocator([first.upper()]).name(title)
    assert first != second
    ids.check_id(second)
    subprocess.run(["git", "check-ref-format", f"refs/heads/{first}"], check=True)


async def test_a_move_that_is_not_in_the_table_is_refused(store):
    await add(store, "a")
    with pytest.raises(Refused, match="failed or cancelled"):
        await move(store, "a", CardRetried)


async def test_a_card_is_claimed_once_and_only_after_all_its_parents(store):
    parent = await add(store, "parent")
    child = await add(store, "child", "parent")
    assert await Claim.take(store, child) is None
    claims = await asyncio.gather(*(Claim.take(store, parent) for _ in range(5)))
    assert sum(claim is not None for claim in claims) == 1


async def test_an_ended_attempt_changes_nothing(store):
    old = await Claim.take(store, await add(store, "a"))
    await move(store, "a", CardCancelled)
    await Claim.take(store, await move(store, "a", CardRetried))
    before = await store.events()
    with pytest.raises(Superseded):
        await old.update(reason="late")
    assert (await store.card("a")).state is State.RUNNING
    assert await store.events() == before


async def test_a_reused_id_does_not_inherit_the_old_log(store):
    old = await add(store, "a")
    async with store.write() as tx:
        await tx.remove(old)
    assert [event.type for event in await store.history(await add(store, "a"))] == ["card_added"]


async def test_another_connections_write_wakes_a_listener(store, tmp_path):
    async with watching_others(store), Store.open(tmp_path / "fleet") as other:
        with listening(store) as changed:
            await add(other, "a")
            await changed.wait()
    assert await store.ids() == ["a"]


async def test_a_reader_is_not_held_up_by_a_writer(store, tmp_path):
    await add(store, "a")
    async with store.write() as tx, Store.open(tmp_path / "fleet") as other:
        await tx.add(Spec("Unsaved"), "b")
        assert await other.ids() == await store.ids() == ["a"]


async def test_a_later_migration_keeps_the_cards(tmp_path, monkeypatch):
    async with Store.open(tmp_path) as store:
        card = await add(store, "a")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ["CREATE TABLE later (x)"]])
    async with Store.open(tmp_path) as store:
        assert await store.card("a") == card
    with closing(sqlite3.connect(tmp_path / "board.db")) as db:
        assert db.execute("SELECT count(*) FROM later").fetchall() == [(0,)]


async def test_a_board_from_a_newer_fleet_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "board.db")) as db:
        db.execute("PRAGMA user_version = 999")
    before = (tmp_path / "board.db").read_bytes()
    with pytest.raises(EnvironmentProblem, match="newer fleet"):
        async with Store.open(tmp_path):
            pass
    assert (tmp_path / "board.db").read_bytes() == before


@pytest.mark.parametrize("junk", [b"not a database" * 500, b""], ids=["junk", "empty"])
async def test_a_damaged_board_is_set_aside_whole(tmp_path, junk):
    (tmp_path / "board.db").write_bytes(junk)
    with pytest.raises(EnvironmentProblem, match="set aside"):
        async with Store.open(tmp_path):
            pass
    assert [kept.read_bytes() for kept in tmp_path.glob("damaged-*/board.db")] == [junk]
    async with Store.open(tmp_path) as store:
        assert await store.cards() == {}


@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).parent.glob("formats/*.sql")), ids=lambda p: p.stem
)
async def test_a_board_of_each_released_format_opens_whole(tmp_path, dump):
    with closing(sqlite3.connect(tmp_path / "board.db")) as db:
        db.executescript(dump.read_text("utf-8"))
        ((saved_events,),) = db.execute("SELECT count(*) FROM events")
    async with Store.open(tmp_path) as store:
        cards = await store.cards()
        assert len(await store.events()) == saved_events
    assert len(cards) == 10 and cards["release"].spec.after == ("docs", "colour")
    assert (cards["parse"].state, cards["parse"].spent.usage.cached_tokens) == (State.REVIEW, 300)
    assert (cards["colour"].need, cards["colour"].reason) == ("answer", "Red or blue?")


async def test_a_write_waits_for_another_connections_write_without_blocking(store, tmp_path):
    async with Store.open(tmp_path / "fleet") as other:
        async with other.write() as tx:
            waiting = asyncio.create_task(add(store, "second"))
            await tx.add(Spec("First"), "first")
            assert not waiting.done()
        await waiting
    assert list(await store.cards()) == ["first", "second"]
