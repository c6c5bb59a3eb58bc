"""Rows that are damaged, or that a later release wrote."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.scripted_server import call, finish, write

CARD = "UPDATE cards SET {} WHERE id = 'a'"
EVENT = "UPDATE events SET {} WHERE type = 'card_added' AND card = 'a'"


def execute(project, sql):
    with closing(sqlite3.connect(project.root / ".git/fleet/board.db")) as db, db:
        return db.execute(sql).fetchall()


@pytest.fixture
def board(project):
    project.add("a", "--verify", "true")
    project.add("b", "--after", "a")
    return project


@pytest.mark.parametrize(
    "change",
    [
        "spec = substr(spec, 1, 20)",
        "spec = '[]'",
        "spec = CAST(x'fffe' AS TEXT)",
        "spec = json_set(spec, '$.verify', 3)",
        "progress = json_set(progress, '$.usage', 'many')",
        "progress = replace(progress, 'claims', 'cla%ms')",
        "progress = printf('%.*c', 100000, '[')",
        "state = 'qu#ued'",
    ],
)
def test_a_damaged_card_fails_alone_and_the_damage_is_kept(board, change):
    execute(board, CARD.format(change))
    assert "card a" in board.fleet("list", code=2)
    assert board.statuses() == {"a": "failed", "b": "waiting"}
    assert board.card("a")["verify"] == ([] if change.startswith("spec") else ["true"])
    (kept,) = board.root.glob(".git/fleet/damaged-*/board.db")
    with closing(sqlite3.connect(kept)) as db:
        assert db.execute("SELECT state != 'failed' FROM cards WHERE id = 'a'").fetchall() == [(1,)]


@pytest.mark.parametrize(
    "sql",
    [
        EVENT.format("data = '{'"),
        EVENT.format("data = '{}'"),
        EVENT.format("time = 'noon'"),
        "UPDATE facts SET value = '[1]'",
        "UPDATE edges SET parent = 'gone'",
    ],
)
def test_doctor_finds_and_repairs_damage_that_no_command_has_met(board, sql):
    execute(board, sql)
    assert "has been repaired" in board.fleet("doctor", code=2)
    assert "damaged" not in board.fleet("doctor")
    assert set(board.statuses()) == {"a", "b"}


def test_a_card_with_a_damaged_turn_starts_a_new_conversation_on_its_work(project, server):
    project.add("a", steps=[write("first.txt"), call("ask", question="Which?")])
    project.fleet("run", code=3)
    execute(project, "UPDATE events SET data = 'x' || data WHERE type = 'tool_result'")
    project.fleet("stats", code=2)
    server.scripts["a"] = [write("second.txt"), finish()]
    project.fleet("answer", "a", "That one.")
    project.fleet("run")
    assert {"first.txt", "second.txt"} <= project.files()


@pytest.mark.parametrize(
    "sql",
    [
        CARD.format("progress = json_set(progress, '$.mood', 1)"),
        CARD.format("spec = json_set(spec, '$.deadline', 1)"),
        CARD.format("state = 'dreaming'"),
        EVENT.format("type = 'card_dreamt'"),
        EVENT.format("data = json_set(data, '$.mood', 1)"),
    ],
)
def test_rows_of_a_later_release_are_refused_and_left_alone(board, sql):
    execute(board, sql)
    before = execute(board, "SELECT * FROM cards"), execute(board, "SELECT * FROM events")
    for command in (["log", "a"], ["doctor"]):
        assert "newer fleet" in board.fleet(*command, code=2)
    assert before == (execute(board, "SELECT * FROM cards"), execute(board, "SELECT * FROM events"))
