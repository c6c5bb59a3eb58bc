"""Boards that releases saved, with cards in every state, open whole and run on.

Each runner was killed while the card `running` was in a command. The files are never edited.
"""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.project import INTEGRATION, Scratch
from tests.support.scripted_server import bash, finish, write

SAVED = Path(__file__).with_name("saved")

CHANGED_SINCE_FORMAT_1 = {
    # The first release showed these two as at work, though their runner was dead.
    "running": {"status": "ready", "reason": ...},
    "merging": {"reason": ...},
    # It showed this one as done, though its work was in a conflict card and had not landed.
    "clashing": {"status": "waiting", "after": ["conflict-3646fc7"], "commit": None, "files": []}
    | dict.fromkeys(["reason", "branch", "checked"], ...),
}

every_format = pytest.mark.parametrize("folder", sorted(SAVED.iterdir()), ids=lambda f: f.name)
format_1 = pytest.mark.parametrize("folder", [SAVED / "format-1"], ids=["format-1"])
format_2 = pytest.mark.parametrize("folder", [SAVED / "format-2"], ids=["format-2"])


@pytest.fixture
def saved(folder, tmp_path, server):
    project = Scratch(tmp_path / "project", server)
    project.root.mkdir()
    project.git("init", "-q", "-b", "trunk/é")
    history = (folder / "repository.fast-import").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=project.root, input=history, check=True)
    project.git("reset", "-q", "--hard")
    (project.root / ".git/fleet").mkdir()
    with closing(sqlite3.connect(project.root / ".git/fleet/board.db")) as db:
        db.executescript((folder / "board.sql").read_text("utf-8"))
    if (folder / "outputs").exists():
        shutil.copytree(folder / "outputs", project.root / ".git/fleet/outputs")
    return project


def saved_events(folder, card_id):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript((folder / "board.sql").read_text("utf-8"))
        rows = db.execute("SELECT type, time, data FROM events WHERE card = ?", [card_id])
        return [
            {"type": kind, "time": time, "card": card_id, **json.loads(data)}
            for kind, time, data in rows
        ]


def is_within(then, now):
    """Whether JSON has only gained keys, at any depth."""
    if isinstance(then, dict):
        return all(key in now and is_within(value, now[key]) for key, value in then.items())
    if isinstance(then, list):
        return len(then) == len(now) and all(map(is_within, then, now))
    return then == now


@every_format
def test_its_cards_and_logs_read_as_the_release_printed_them(saved, folder):
    listed = json.loads((folder / "list.json").read_text())
    for then, now in zip(listed, json.loads(saved.fleet("list", "--json")), strict=True):
        changed = CHANGED_SINCE_FORMAT_1.get(then["id"], {}) if folder.name == "format-1" else {}
        then |= {key: now[key] if value is ... else value for key, value in changed.items()}
        assert then == {key: now[key] for key in then}
        stored_events = saved_events(folder, then["id"])
        assert is_within(stored_events, saved.events(then["id"])[: len(stored_events)])


@every_format
def test_no_row_of_it_is_taken_for_damaged(saved):
    saved.fleet("doctor")
    assert not list(saved.root.glob(".git/fleet/damaged-*"))


@format_1
@pytest.mark.slow
def test_its_undelivered_card_can_be_taken_back_and_delivered(saved):
    saved.fleet("undo", "landed")
    assert "landed.txt" not in saved.files()
    saved.fleet("retry", "landed")
    assert "conflict-" in saved.fleet("deliver", code=1)
    assert sorted(saved.landed("HEAD")) == ["delivered", "landed", "merging"]


@format_1
def test_a_hash_that_a_crash_left_out_of_date_is_corrected(saved):
    with closing(sqlite3.connect(saved.root / ".git/fleet/board.db")) as db, db:
        stale = "json_set(progress, '$.commit', json_extract(progress, '$.candidate'))"
        db.execute(f"UPDATE cards SET progress = {stale} WHERE id = 'landed'")
    assert saved.card("landed")["commit"] == saved.git("rev-parse", INTEGRATION)


@format_1
@pytest.mark.slow
def test_a_conflict_card_that_had_landed_keeps_its_commit(saved):
    message = "Bring over\n\nFleet-Card: conflict-3646fc7\nFleet-Card: clashing"
    saved.git("switch", "-q", INTEGRATION)
    commit = saved.commit({"shared.txt": "both\n"}, message)
    saved.git("update-ref", "refs/fleet/last", commit)
    saved.git("switch", "-q", "-")
    with closing(sqlite3.connect(saved.root / ".git/fleet/board.db")) as db, db:
        landed = "state = 'done', progress = json_set(progress, '$.commit', ?)"
        db.execute(
            f"UPDATE cards SET {landed} WHERE id IN ('clashing', 'conflict-3646fc7')", [commit]
        )
    saved.fleet("deliver")
    assert saved.text("shared.txt", "HEAD") == "both"
    assert saved.card("clashing")["delivered"] and saved.card("conflict-3646fc7")["delivered"]


@format_1
def test_a_dead_runners_pool_is_linked_to_the_repository_that_made_it(saved, tmp_path):
    pool = tmp_path / "home/pools/0123abcd"
    saved.git("worktree", "add", "-q", "--detach", pool / "0/fleet-0123abcd-0")
    (tmp_path / "home/checkout").symlink_to(saved.root)
    saved.fleet("list")
    assert (pool / "repository").resolve() == saved.root / ".git"


@format_1
@pytest.mark.slow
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


@format_2
@pytest.mark.slow
def test_its_stacks_keep_what_was_approved_and_what_was_undone(saved):
    saved.fleet("deliver", "approved")
    assert saved.landed("HEAD") == ["delivered", "approved"]
    saved.fleet("approve", "landed", "backport")
    saved.fleet("deliver")
    assert "landed.txt" in saved.files("HEAD") and "undone.txt" not in saved.files()
    assert saved.landed("release") == ["backport"]


@format_2
@pytest.mark.slow
def test_its_reasoning_goes_back_to_the_model_from_both_sides_of_a_compaction(saved, server):
    server.scripts["running"] = [finish()]
    saved.fleet("run", "running")

    (request,) = server.requests_of("running")
    sent = [
        {name: value for name, value in message.items() if name.startswith("reasoning")}
        for message in request["messages"]
        if message["role"] == "assistant"
    ]
    assert sent == [
        reasoning
        for when in ("before", "after")
        for reasoning in (
            {"reasoning": f"First, {when}."},
            {"reasoning_content": f"Second, {when}."},
            {"reasoning_details": [{"type": "reasoning.encrypted", "data": f"Third, {when}."}]},
        )
    ]
    first, *_, last = server.results("running")
    assert first.startswith("[Cut to make room") and last.startswith("Interrupted, outcome unknown")
    assert {"running-1.txt", "running-2.txt"} <= saved.files()


@format_2
@pytest.mark.slow
def test_every_card_runs_on_to_its_own_base(saved, server):
    for card_id in ("waiting", "draft", "cancelled", "ready"):
        server.scripts[card_id] = [write(f"{card_id}.txt"), finish()]
    for card_id in ("asking", "permission", "paused", "running"):
        server.scripts[card_id] = [finish()]
    server.scripts["failed"] = [None, None, None, write("mended.txt"), finish()]
    saved.fleet("answer", "asking", "Blue.")
    saved.fleet("reject", "permission", "-m", "No network.")
    saved.fleet("approve", "review", "draft")
    saved.fleet("resume", "paused")
    for card_id in ("failed", "cancelled", "undone"):
        saved.fleet("retry", card_id)

    saved.fleet("run")
    cards = json.loads(saved.fleet("list", "--json"))
    saved.fleet("approve", *(card["id"] for card in cards if not card["approved"]))
    saved.fleet("deliver")

    assert sorted(saved.landed("HEAD") + saved.landed("release")) == sorted(saved.statuses())
    assert {"undone.txt", "paused.txt", "merging.txt", "mended.txt"} <= saved.files("HEAD")
    assert "Blue." in server.results("asking")[0]
    assert "Keep it short." in json.dumps(server.requests_of("waiting")[0])


@pytest.mark.parametrize("folder", [SAVED / "format-2-with-requests"], ids=["with-requests"])
@pytest.mark.slow
def test_every_card_runs_on_beside_those_in_pull_requests(saved, server):
    for card_id in ("waiting", "draft", "cancelled", "ready", "paused"):
        server.scripts[card_id] = [write(f"{card_id}.txt"), finish()]
    for card_id in ("asking", "permission"):
        server.scripts[card_id] = [None, write(f"{card_id}.txt"), finish()]
    server.scripts["running"] = [None, None, finish()]
    server.scripts["failed"] = [None, None, None, write("mended.txt"), finish()]
    saved.fleet("answer", "asking", "Blue.")
    saved.fleet("reject", "permission", "-m", "No network.")
    saved.fleet("approve", "review", "draft")
    saved.fleet("resume", "paused")
    for card_id in ("failed", "cancelled", "undone"):
        saved.fleet("retry", card_id)

    saved.fleet("run")

    assert sorted(saved.landed()) == sorted(saved.statuses())
    assert {"running.txt", "undone.txt", "merging.txt", "mended.txt"} <= saved.files()
    assert saved.card("requested")["pull_request_state"] == "open"
    assert "in a PR" in saved.fleet("show", "offered")
    assert "Keep it short." in json.dumps(server.requests_of("waiting")[0])


@pytest.mark.parametrize("folder", [SAVED / "format-3"], ids=["format-3"])
@pytest.mark.slow
def test_graded_cards_run_on_and_keep_a_change_that_two_of_them_made(saved, server):
    for card_id in ("waiting", "draft", "cancelled", "ready"):
        server.scripts[card_id] = [write(f"{card_id}.txt"), finish()]
    for card_id in ("asking", "running"):
        server.scripts[card_id] = [finish()]
    server.scripts["failed"] = [*[None] * 5, write("mended.txt"), finish()]
    saved.fleet("answer", "asking", "Blue.")
    saved.fleet("approve", "review", "draft")
    for card_id in ("failed", "cancelled", "undone"):
        saved.fleet("retry", card_id)
    saved.fleet("undo", "first", "--yes")

    saved.fleet("run")

    assert set(saved.landed()) == saved.statuses().keys() - {"first"}
    assert saved.text("shared.txt") == "one\ntwo"
    assert saved.card("proven")["approved"] and saved.card("doubted")["flags"]
    assert saved.card("doubted")["evidence"]["grade"] == "doubtful"


@pytest.mark.parametrize("folder", [SAVED / "format-3-with-groups"], ids=["with-groups"])
@pytest.mark.slow
def test_its_group_its_decision_and_its_plan_go_on(saved, server):
    for name in ("b", "c"):
        server.scripts[f"Head notes/{name}.md"] = [write(f"notes/{name}.md", "# Notes\n"), finish()]
    for card_id in ("parent", "child", "asking", "running"):
        server.scripts[card_id] = [finish()]
    assert "Added 0 cards" in saved.fleet("add", "--from", "plan.yaml")
    saved.fleet("answer", "asking", "Blue.")
    saved.fleet("approve", "seen", "heads-notes-a-md")

    saved.fleet("run")

    assert set(saved.statuses().values()) == {"done"}
    assert {"running.txt", "seen.txt", "child.txt"} <= saved.files()
    told = json.dumps(server.requests_of("Head notes/b.md")[0])
    assert "End each file with a newline." in told and "+# Notes" in told
    assert "Say more." in server.results("parent")[-1]


@every_format
@pytest.mark.slow
def test_a_decision_reopens_its_finished_cards_with_their_work(saved):
    before = json.loads(saved.fleet("list", "--json"))
    landed = [card for card in before if card["status"] == "done" and not card["delivered"]]
    saved.fleet("decide", "Use tabs.")
    statuses = saved.statuses()
    assert landed and {"merging", "review"}.isdisjoint(statuses.values())
    for card in landed:
        assert statuses[card["id"]] in ("ready", "waiting")
        kept = saved.git("diff", "--name-only", INTEGRATION, f"fleet/cards/{card['id']}")
        assert set(card["files"]) <= set(kept.splitlines())
