"""`--after DIR:ID`, between real repositories and boards, with a scripted model."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from board.events import CardCancelled, CardDelivered, CardFoundLanded
from fleet.api import Fleet, Spec
from fleet.api.links import as_link
from fleet.board_mcp import BoardTools
from fleet.views.fields import FIELDS
from fleet.views.graph import Picture
from fleet.views.waits import waits
from tests.support.project import Scratch, read_until
from tests.support.scripted_server import finish, write


@pytest.fixture
def library(project):
    library = Scratch(project.root.parent / "the, library?", project.server).create()
    library.add("api", steps=[write("api.txt"), finish("Added the [red]CURSOR.")])
    return library


@pytest.fixture
def link(library):
    return f"{library.root}:api"


def reason(project):
    return project.card("use")["reason"] or project.card("use")["status"]


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


async def land_by_hand(library, *, delivered):
    """What a run leaves, without the time that one takes."""
    identity = "a" * 32
    library.git("switch", "-q", "-c", "stack")
    commit = library.commit({"api.txt": "x"}, f"api\n\nFleet-Change: {identity}")
    library.git("switch", "-q", "-")
    if delivered:
        library.git("merge", "-q", "stack")
    async with Fleet.open(library.root) as fleet, fleet.store.write() as tx:
        card = await tx.card("api")
        landing = replace(card.landing, commit=commit, identity=identity)
        card = await tx.move(card, CardFoundLanded, landing=landing)
        if delivered:
            await tx.move(card, CardDelivered, landing=replace(landing, delivered=True))


async def reason_in(fleet):
    view = await fleet.card("use")
    return view.reason or view.status


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("../lib:api", "{parent}/lib:api"),
        ("~/lib:api", "{parent}/home/lib:api"),
        ("/a:b/c d:v1.2", "/a:b/c d:v1.2"),
        ("vendor:api", "{parent}/elsewhere:api"),
        ("api", None),
        (":api", None),
        ("fix:login", None),
        ("docs/guide: say more", None),
        ("/a\0b:api", None),
    ],
)
def test_what_counts_as_a_link(tmp_path, monkeypatch, name, link):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for folder in ("app", "elsewhere"):
        (tmp_path / folder).mkdir()
    (tmp_path / "app/vendor").symlink_to(tmp_path / "elsewhere")
    assert as_link(name, tmp_path / "app") == (link and link.format(parent=tmp_path))


def test_a_form_keeps_the_spaces_and_commas_of_a_folder():
    typed = "a, /my, code/lib:api b ../x:y ~/z:v1.2,c"
    assert FIELDS["after"].parse(typed) == (
        "a",
        "/my, code/lib:api",
        "b",
        "../x:y",
        "~/z:v1.2",
        "c",
    )


def test_a_watching_run_starts_the_card_once_the_other_is_delivered(project, library, link):
    project.add("use", "--after", f"../{library.root.name}:API")
    said = project.fleet("run", code=3)
    assert f"waits for {library.root}:API, which has not landed yet" in " ".join(said.split())
    assert "fleet run --watch" in said
    library.fleet("run")
    assert "is not delivered" in reason(project)
    with project.started("run", "--watch") as run:
        read_until(run, "Watching for cards")
        library.elsewhere("deliver")
        read_until(run, "landed")
    assert project.landed() == ["use"]
    told = json.dumps(project.server.requests_of("use")[0]["messages"])
    assert "Added the [red]CURSOR." in told
    assert "It changed: api.txt" in told
    assert str(library.root.parent) not in told


async def test_the_other_repository_is_only_read(project, library, link):
    await land_by_hand(library, delivered=False)
    before = files_of(library.root)
    async with Fleet.open(project.root) as fleet:
        card = await fleet.add(Spec("use", after=(link,)))
        views = await fleet.cards()
    assert files_of(library.root) == before
    assert (card.spec.after, card.spec.after_elsewhere) == ((), (link,))
    (edge,) = Picture.of(views, waits({"use": card}), ()).edges
    assert (edge.source, edge.target, edge.is_open) == (link, "use", True)


@pytest.mark.parametrize(
    ("delivered", "commands", "expected"),
    [
        (False, [], "is not delivered"),
        (False, ["merge stack"], "ready"),
        (False, ["commit --allow-empty -m other", "cherry-pick stack"], "ready"),
        (False, ["merge stack", "revert --no-edit HEAD"], "reverted"),
        (True, [], "ready"),
        (True, ["revert --no-edit HEAD"], "reverted"),
        (True, ["revert --no-edit HEAD"] * 2, "ready"),
    ],
)
async def test_git_shows_what_the_other_board_has_not_heard(
    project, library, link, delivered, commands, expected
):
    await land_by_hand(library, delivered=delivered)
    async with Fleet.open(project.root) as fleet:
        await fleet.add(Spec("use", after=(link,)))
        for command in commands:
            library.git(*command.split())
        assert expected in await reason_in(fleet)


async def test_an_undo_holds_the_card_again_and_a_removal_does_not(project, library, link):
    await land_by_hand(library, delivered=True)
    async with Fleet.open(project.root) as fleet, Fleet.open(library.root) as other:
        await fleet.add(Spec("use", after=(link,)))
        revert = await other.undo("api")
        assert "undone" in await reason_in(fleet)
        async with other.store.write() as tx:
            await tx.remove(await tx.move(revert, CardCancelled))
        assert await reason_in(fleet) == "ready"
        async with other.store.write() as tx:
            await tx.remove(await tx.card("api"))
        assert await reason_in(fleet) == "ready"


def set_format(library, number):
    with closing(sqlite3.connect(library.root / ".git/fleet/board.db")) as db:
        db.execute(f"PRAGMA user_version = {number}")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda it: it.fleet("cancel", "api"), "was cancelled"),
        (lambda it: it.fleet("rm", "api", "--yes"), "was removed from that board"),
        (lambda it: it.fleet("edit", "api", "--id", "v2"), "renamed: v2 there has its title"),
        (lambda it: shutil.rmtree(it.root), "in a folder that is missing"),
        (lambda it: shutil.rmtree(it.root / ".git/fleet"), "has no board"),
        (lambda it: it.put({".git/fleet/board.db": "junk" * 999}), "cannot be read"),
        (lambda it: set_format(it, 99), "a newer fleet"),
    ],
)
def test_what_became_of_the_other_card_is_named(project, library, link, change, expected):
    project.add("use", "--after", link)
    change(library)
    before = files_of(library.root)
    assert expected in reason(project)
    assert files_of(library.root) == before
    project.fleet("edit", "use", "--after", link, "--priority", "1")
    project.fleet("edit", "use", "--after", "")
    assert reason(project) == "ready"


def test_a_new_link_must_lead_to_a_card(project, library):
    project.add("own")
    for name, expected in {
        f"{library.root}:nope": "is not on that board",
        "../nowhere:api": "is no git repository",
        ".:own": "name the card by its id alone",
        "fix:login": "There is no card",
    }.items():
        assert expected in " ".join(project.fleet("add", "x", "--after", name, code=2).split())
    assert project.statuses() == {"own": "ready"}


def test_a_title_on_this_board_wins(project, link):
    project.fleet("add", link, "--id", "local")
    project.add("use", "--after", link)
    assert (project.card("use")["after"], project.card("use")["after_elsewhere"]) == (["local"], [])


def test_a_link_outlasts_the_worktree_that_it_names(project, library):
    library.git("worktree", "add", "-q", "../linked")
    project.fleet("add", "Use {item}", "--each", "*.md", "--after", "../linked:api")
    library.git("worktree", "remove", "../linked")
    assert "has not landed yet" in project.fleet("list", "--json")


def test_a_cycle_between_boards_is_named(project, library, link):
    project.add("use", "--after", link)
    library.add("first", "--after", f"{project.root}:use")
    refusal = library.fleet("edit", "api", "--after", f"{project.root}:use", code=2)
    assert "a cycle between boards" in " ".join(refusal.split())
    library.fleet("edit", "api", "--after", "first")
    assert reason(project).endswith(f"a cycle between boards: use -> {link} -> first -> use")
    library.fleet("edit", "api", "--after", "")
    assert "has not landed yet" in reason(project)


async def test_an_agent_cannot_follow_a_link(project, library, link):
    await land_by_hand(library, delivered=True)
    async with Fleet.open(project.root) as fleet:
        await BoardTools(fleet).add_card("use", after=(link, "/nowhere:x"))
        assert await reason_in(fleet) == f"your approval lets fleet read {link}, /nowhere:x"
        await fleet.cancel("use")
        await fleet.retry("use")
        view = await fleet.card("use")
        assert (view.status, view.card.sightings) == ("waiting", ())
        await fleet.edit("use", draft=True)
        await fleet.approve(["use"])
        assert (await reason_in(fleet)).startswith("waits for /nowhere:x, which is in a folder")
