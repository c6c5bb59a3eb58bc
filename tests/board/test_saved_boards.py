"""A board that a release saved, with a card in every state, opens whole and runs on.

Its runner was killed while the card `running` was in a command. The files are never edited.
"""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.project import Scratch
from tests.support.scripted_server import bash, finish, write

SAVED = Path(__file__).with_name("saved") / "format-1"


@pytest.fixture
def saved(tmp_path, server):
    project = Scratch(tmp_path / "project", server)
    project.root.mkdir()
    project.git("init", "-q", "-b", "trunk/é")
    history = (SAVED / "repository.fast-import").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=project.root, input=history, check=True)
    project.git("reset", "-q", "--hard")
    (project.root / ".git/fleet").mkdir()
    with closing(sqlite3.connect(project.root / ".git/fleet/board.db")) as db:
        db.executescript((SAVED / "board.sql").read_text("utf-8"))
    return project


def saved_events(card_id):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript((SAVED / "board.sql").read_text("utf-8"))
        rows = db.execute("SELECT type, time, data FROM events WHERE card = ?", [card_id])
        return [
            {"type": kind, "time": time, "card": card_id, **json.loads(data)}
            for kind, time, data in rows
        ]


def test_its_cards_and_logs_read_as_the_release_printed_them(saved):
    listed = json.loads((SAVED / "list.json").read_text())
    # That release showed these two as at work, though their runner was dead.
    stalled = {"running": {"status": "ready"}, "merging": {}}
    for then, now in zip(listed, json.loads(saved.fleet("list", "--json")), strict=True):
        if then["id"] in stalled:
            assert "fleet run" in now["reason"]
            then |= stalled[then["id"]] | {"reason": now["reason"]}
        assert then.items() <= now.items()
        for stored, read in zip(saved_events(then["id"]), saved.events(then["id"]), strict=True):
            assert stored.items() <= read.items()


def test_no_row_of_it_is_taken_for_damaged(saved):
    saved.fleet("doctor")
    assert not list(saved.root.glob(".git/fleet/damaged-*"))


def test_its_undelivered_card_can_be_taken_back_and_delivered(saved):
    saved.fleet("undo", "landed")
    assert "landed.txt" not in saved.files()
    assert "conflict-" in saved.fleet("undo", "clashing", code=1)
    saved.fleet("retry", "landed")
    assert "conflict-" in saved.fleet("deliver", code=1)
    assert sorted(saved.landed("HEAD")) == ["delivered", "landed", "merging"]


def test_cancelling_its_conflict_card_gives_the_work_back_to_the_card_that_made_it(saved, server):
    (conflict,) = [each for each in saved.statuses() if each.startswith("conflict-")]
    saved.fleet("cancel", conflict)
    server.scripts["clashing"] = [None, None, write("shared.txt", "both\n"), finish()]
    saved.fleet("deliver", code=1)
    saved.fleet("run", "clashing")
    assert saved.text("shared.txt") == "both"


def test_every_card_runs_on_to_the_base(saved, server):
    for card_id in ("waiting", "draft", "cancelled", "ready"):
        server.scripts[card_id] = [write(f"{card_id}.txt"), finish()]
    server.scripts["asking"] = [None, write("asking.txt"), finish()]
    server.scripts["permission"] = [None, write("permission.txt"), finish()]
    server.scripts["running"] = [None, None, bash("cp first.txt second.txt"), finish()]
    server.scripts["failed"] = [None, None, None, write("mended.txt"), finish()]
    server.scripts["Bring over: clashing"] = [write("shared.txt", "both\n"), finish()]
    saved.fleet("answer", "asking", "Blue.")
    saved.fleet("reject", "permission", "-m", "No network.")
    saved.fleet("approve", "review", "draft")
    saved.fleet("retry", "failed")
    saved.fleet("retry", "cancelled")

    saved.fleet("run")
    saved.fleet("land")

    assert set(saved.statuses().values()) == {"done"}
    assert sorted(saved.landed("HEAD")) == sorted(saved.statuses())
    assert {"first.txt", "second.txt", "landed.txt", "merging.txt"} <= saved.files("HEAD")
    assert saved.text("shared.txt", "HEAD") == "both"
    assert server.results("running")[1].startswith("Interrupted, outcome unknown")
    assert "Blue." in server.results("asking")[0]
    assert "Keep it short." in json.dumps(server.requests_of("waiting")[0])
