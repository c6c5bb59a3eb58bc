"""A plan changes its own cards, wherever it is read from, and never another plan's."""

import contextlib
import json
import sqlite3
from dataclasses import replace

import pytest

from board.cards import Card, Spec
from board.plans import origins
from board.plans.matching import match
from board.plans.origins import Origin
from board.plans.reading import read_plan
from tests.support.scripted_server import finish, write

API = ["Set up", "Serve the orders", "Check the tokens"]
WEB = ["Set up", "Draw the basket", "Style the header"]


def task_master(titles, done=()):
    tasks = [
        {"id": n, "title": title, "status": "done" if n in done else "pending"}
        | {"dependencies": [n - 1] * (n > 1)}
        for n, title in enumerate(titles, start=1)
    ]
    return json.dumps({"master": {"tasks": tasks}})


def lines(head, form):
    return lambda titles: "\n".join([*head, *(form % each for each in enumerate(titles, start=1))])


FORMATS = {
    "Task Master": task_master,
    "YAML": lines([], "- {id: %d, title: %s}"),
    "CSV": lines(["id,title"], "t%d,%s"),
    "gh": lambda titles: json.dumps([{"number": n, "title": t} for n, t in enumerate(titles)]),
    "Beads": lines([], '{"id": "bd-%d", "title": "%s", "issue_type": "task"}'),
    "Jira": lines(["Issue key,Summary"], "APP-%d,%s"),
    "Linear": lines(["ID,Title,Team,Status"], "APP-%d,%s,App,Todo"),
    "spec-kit": lines([], "- [ ] T00%d %s"),
    "Kiro": lines([], "- [ ] 1.%d %s"),
    "checklist": lambda titles: "\n".join(f"- [ ] {title}" for title in titles),
}


class Board:
    """Imports with no I/O."""

    def __init__(self):
        self.cards, self.known, self.files = {}, [], set()

    def take(self, text, path):
        self.files.add(path)
        plan = read_plan(text)
        own, others = origins.find(plan, path, self.known, self.cards, self.files.__contains__)
        changes = match(plan, self.cards, own)
        self.cards |= {card.id: card for card in (*changes.added, *changes.updated)}
        self.known = [*others, changes.origin]
        return changes


@pytest.mark.parametrize("written", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("paths", [("api/plan", "web/plan"), (None, None)], ids=["files", "piped"])
def test_two_backlogs_with_the_same_numbering(written, paths):
    board = Board()
    first, second = (board.take(written(t), p) for t, p in zip((API, WEB), paths, strict=True))
    assert [card.spec.title for card in board.cards.values()] == API + WEB
    assert all(set(card.spec.after) <= set(second.ids) for card in second.added)
    for titles, path, earlier in zip((API, WEB), paths, (first, second), strict=True):
        again = board.take(written([*titles, f"Ship {titles[1]}"]), path)
        assert again.ids[:3] == earlier.ids and len(again.added) == 1 and not again.updated


@pytest.mark.parametrize(
    ("path", "is_moved", "titles", "is_same"),
    [
        ("a", False, ["Begin", "Serve all the orders", "Rest"], True),
        ("a", False, ["Begin", "Go on"], True),
        ("a", False, ["Begin", "Go on", "Rest"], False),
        ("b", True, [*API[:2], "Rest"], True),
        ("b", True, ["Set up", "Go on"], True),
        ("b", True, WEB, False),
        ("b", False, [*API[:2], "Rest"], True),
        ("b", False, WEB[:2], False),
        (None, False, [*API[:2], "Rest"], True),
    ],
)
def test_whether_it_is_the_same_backlog(path, is_moved, titles, is_same):
    board = Board()
    board.take(task_master(API), "a")
    board.files -= {"a"} if is_moved else set()
    changes = board.take(task_master(titles, done=[1]), path)
    assert (bool(changes.cancelled), bool(changes.added)) == (is_same, not is_same)
    assert is_same or not (changes.updated or changes.added[0].spec.after)


@pytest.mark.parametrize(("titles", "added"), [([*API[:2], "Rest"], 0), (WEB, 3)])
def test_cards_whose_plan_is_not_known(titles, added):
    board = Board()
    board.take(task_master(API), "a")
    board.known = []
    assert len(board.take(task_master(titles), "a").added) == added


def test_equal_titles_with_other_bodies_are_another_backlog():
    board, form = Board(), "- {id: 1, title: Set up, body: %s}"
    board.take(form % "Install Flask", "api.yaml")
    assert board.take(form % "Scaffold with Vite", "web.yaml").ids == ["web-1"]


def test_a_card_can_be_given_an_id_or_lose_it():
    board = Board()
    for text in ("- title: Parse", "- {id: parse, title: Read}", "- {title: Read, body: All}"):
        assert board.take(text, "plan.yaml").ids == ["parse"]


def test_a_prefix_leaves_long_ids_valid_and_apart():
    long = "x" * 63
    plan = read_plan(f"[{{id: {long}1, title: A}}, {{id: {long}2, title: B, after: {long}1}}]")
    first, second = match(plan, {"x": Card("x", Spec("X"))}, Origin(prefix="web-")).added
    assert len(first.id) == len(second.id) == 64 and second.spec.after == (first.id,) != (
        second.id,
    )


@pytest.mark.parametrize("name", FORMATS)
def test_a_check_that_a_person_added_stays_if_the_format_has_no_checks(name):
    board = Board()
    card = board.take(FORMATS[name](API), "a").added[0]
    board.cards[card.id] = replace(card, spec=replace(card.spec, verify=("pytest",)))
    board.take(FORMATS[name](API), "a")
    assert bool(board.cards[card.id].spec.verify) is (name not in ("YAML", "CSV"))


def test_a_plans_brief_stays_while_it_has_work_left(project):
    def add(name, brief):
        project.put({name: json.dumps({"brief": brief, "cards": [{"id": name, "title": name}]})})
        project.fleet("add", "--from", name)

    add("old", "Use jQuery.")
    project.fleet("cancel", "old")
    add("api", "Use Django.")
    add("web", "Use Vite.")
    add("api", "Use Flask.")
    project.server.scripts = {name: [write(name), finish()] for name in ("api", "web")}
    project.fleet("run", "api")
    told = project.server.requests[0]["messages"][0]["content"]
    assert "Use Vite.\n\nUse Flask." in told and "Django" not in told and "jQuery" not in told


def test_on_a_real_board(project):
    def add(path):
        return project.fleet("add", "--from", path)

    api, web = (f"{part}/.taskmaster/tasks/tasks.json" for part in ("api", "web"))
    project.put({api: task_master(API), web: task_master(WEB, done=[1])})
    add(api)
    with contextlib.closing(sqlite3.connect(project.root / ".git/fleet/board.db")) as db, db:
        assert db.execute("DELETE FROM facts WHERE kind = 'backlogs'").rowcount  # an older fleet's
    assert "Added as web-…, since other cards have this plan's ids (2)" in add(web)
    assert project.card("web-task-3")["after"] == ["web-task-2"]

    (project.root / "web").rename(project.root / "site")
    project.put({"site/tasks.json": task_master([*WEB[:2], "Paint"], done=[1, 2])})
    assert "Cancelled, as ended there: web-task-2" in add("api/../site/tasks.json")
    assert project.card("web-task-3")["title"] == "Paint"
    assert "Added 0 cards, updated 0, 3 unchanged" in add(api)
    assert project.statuses()["task-1"] == "ready"


def test_backlog_md_folders_and_recurring_cards(project):
    task = "---\nid: task-1\ntitle: %s\nstatus: To Do\n---\n"
    nightly = "- {id: 1, title: %s, every: '@daily'}"
    for part, title in (("api", "Serve"), ("web", "Draw")):
        project.put({f"{part}/backlog/tasks/1.md": task % title, f"{part}.yaml": nightly % title})
        project.fleet("add", "--from", part)
        project.fleet("add", "--from", f"{part}.yaml")
    project.put({"web/backlog/tasks/renamed.md": task % "Paint"})
    project.fleet("add", "--from", "web/backlog/tasks/renamed.md")
    assert [project.card(each)["title"] for each in project.statuses()] == ["Serve", "Paint"]
    assert "Recurring: 1," in project.fleet("add", "--from", "api.yaml")
    assert "Recurring: plan2-1," in project.fleet("add", "--from", "web.yaml")
