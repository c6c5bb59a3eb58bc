"""What a program that keeps a board open meets when SQLite fails."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from board.errors import EnvironmentProblem, Outage
from fleet.api import Fleet
from tests.support.full_disk import full_disk


def with_fleet(project, use):
    async def opened():
        async with Fleet.open(project.root) as fleet:
            await use(fleet)

    asyncio.run(opened())


def test_a_failure_is_fleets_own_where_it_happens_and_the_board_stays_usable(project):
    async def use(fleet):
        with full_disk(), pytest.raises(Outage, match="disk is full"):
            await fleet.set_theme("dark")
        await fleet.set_theme("light")
        assert await fleet.theme() == "light"
        with closing(sqlite3.connect(fleet.store.path)) as db:
            db.execute("ALTER TABLE cards RENAME TO lost")
        for read in (fleet.cards, lambda: fleet.card("a")):
            with pytest.raises(EnvironmentProblem, match="cannot be used"):
                await read()

    with_fleet(project, use)


def test_the_programs_own_damaged_database_is_not_taken_for_the_board(project, tmp_path):
    async def use(_):
        with closing(sqlite3.connect(tmp_path / "own.db")) as db:
            db.execute("SELECT * FROM sqlite_master")

    project.add("a")
    (tmp_path / "own.db").write_text("not a database" * 100)
    with pytest.raises(sqlite3.DatabaseError):
        with_fleet(project, use)
    assert list(project.statuses()) == ["a"]
