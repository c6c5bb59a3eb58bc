"""`fleet land`, and a base that moves meanwhile."""

import threading

import pytest

from tests.support.project import INTEGRATION, read_until
from tests.support.scripted_server import after, bash, finish, title_of, write

BASE = "trunk/é"


def run_cards(project, *ids):
    for card_id in ids:
        project.add(card_id)
        project.fleet("run")


@pytest.mark.parametrize("state", ["modified", "staged", "untracked", "ignored"])
def test_land_refuses_to_touch_a_persons_file_and_names_it(project, state):
    path = "README.md" if state in ("modified", "staged") else "new file"
    project.add("a", steps=[write(path, "theirs") + write("other"), finish()])
    project.fleet("run")
    project.git("config", "merge.autoStash", "true")
    project.put({path: "mine", ".git/info/exclude": "new*" * (state == "ignored")})
    if state == "staged":
        project.git("add", path)
    before = project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")
    assert path in project.fleet("land", code=1)
    assert (project.root / path).read_text() == "mine"
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == before


def test_land_moves_a_base_that_is_not_checked_out(project):
    run_cards(project, "a")
    project.git("switch", "-qc", "side")
    project.fleet("land")
    assert project.landed(BASE) == ["a"] and not (project.root / "a.txt").exists()


def test_land_leaves_a_branch_alone_during_its_rebase(project):
    run_cards(project, "a")
    project.git("-c", "sequence.editor=sed -i s/pick/edit/", "rebase", "-qi", "--root")
    assert "under way" in project.fleet("land", code=1)


def test_land_works_during_a_run(project):
    release = threading.Event()
    project.add("quick")
    project.add("slow", steps=[after(lambda: release.wait(60), write("slow")), finish()])
    with project.started("run") as runner:
        read_until(runner, "quick: landed")
        assert str(runner.pid) in project.fleet("run", code=1)
        project.fleet("land")
        release.set()
        assert runner.wait() == 0
    assert project.landed("HEAD") == ["quick"]
    project.fleet("land")
    assert project.landed("HEAD") == ["quick", "slow"]


@pytest.mark.smoke
def test_new_commits_on_the_base_go_under_the_cards(project):
    run_cards(project, "a")
    mine = project.commit({"mine": "1"})
    project.add("b", "--after", "a", steps=[bash("cat a.txt mine > b"), finish()])
    project.fleet("run")
    project.commit({"later": "2"})
    project.fleet("land")
    assert project.git("log", "--format=%s", f"{mine}..").split("\n") == [
        "b",
        "a",
        "A person's commit",
    ]
    assert project.card("b")["commit"] == project.git("rev-parse", "HEAD")
    assert project.text("b") == "x\n1"


@pytest.mark.parametrize("where", ["project", "card"])
def test_land_checks_the_tree_that_would_arrive(project, where):
    check = "test ! -f clash || test ! -f a.txt"
    project.configure(f'verify = "{check}"' if where == "project" else "")
    project.add("a", *(["--verify", check] if where == "card" else []))
    project.fleet("run")
    head = project.commit({"clash": ""})
    assert check in project.fleet("land", code=1)
    assert project.git("rev-parse", INTEGRATION, "HEAD").split() == [head, head]
    assert project.statuses() == {"a": "ready"} and "a.txt" in project.files("fleet/cards/a")


@pytest.mark.slow
def test_a_check_that_a_later_card_outdated_blocks_nothing_once_it_is_approved(project):
    project.add("a", "--verify", "test -f a.txt")
    project.add("b", "--after", "a", steps=[bash("mv a.txt moved"), finish()])
    project.fleet("run")
    project.commit({"mine": ""})
    project.fleet("approve", "b")
    project.fleet("land")
    assert project.landed("HEAD") == ["a", "b"]


def deliver(project, how):
    commits = project.git("rev-list", "--reverse", f"HEAD..{INTEGRATION}").split()
    project.commit({"meanwhile": ""})
    if how == "land":
        project.fleet("land")
    elif how == "merge":
        project.git("merge", "--no-edit", INTEGRATION)
    elif how == "rebase":
        project.git("cherry-pick", *commits)
    elif how == "reworded rebase":
        for commit in commits:
            project.git("cherry-pick", "-n", commit)
            project.git("commit", "-qm", "Reworded")
    else:
        project.git("merge", "--squash", INTEGRATION)
        project.git("commit", "-q", *(["--no-edit"] if how == "squash" else ["-m", "All of it"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", ["land", "merge", "rebase", "reworded rebase", "squash", "reworded squash"]
)
def test_a_persons_edit_or_revert_of_delivered_work_stands(project, how):
    run_cards(project, "a", "b")
    deliver(project, how)
    project.git("rm", "-q", "a.txt")
    project.commit({"b.txt": "rewritten\n"})
    project.add("c", "--after", "a")
    project.fleet("run")
    assert project.landed(f"HEAD..{INTEGRATION}") == ["c"]
    assert "a.txt" not in project.files() and project.text("b.txt") == "rewritten"


@pytest.mark.slow
def test_a_squash_of_part_of_the_branch_leaves_the_rest_to_deliver(project):
    run_cards(project, "a", "b")
    project.git("merge", "--squash", f"{INTEGRATION}^")
    project.git("commit", "-qm", "Only the first")
    project.fleet("land")
    assert project.landed("HEAD") == ["b"] and (project.root / "a.txt").exists()


@pytest.mark.slow
def test_what_a_person_left_out_of_a_squash_does_not_come_back_unasked(project):
    project.add("a", steps=[write("wanted") + write("junk"), finish()])
    project.fleet("run")
    project.git("merge", "--squash", INTEGRATION)
    project.git("rm", "-qf", "junk")
    project.git("commit", "-qm", "Reworded")
    assert "only partly" in project.fleet("land", code=1)
    project.fleet("run", code=3)
    assert "junk" not in project.files()


def test_a_teammates_card_of_the_same_id_is_not_taken_for_ours(project):
    project.server.scripts["Our docs"] = [write("ours"), finish()]
    project.fleet("add", "Our docs", "--id", "docs")
    project.fleet("run")
    project.commit({"theirs": ""}, "Their docs\n\nFleet-Card: docs")
    project.fleet("land")
    assert (project.root / "ours").exists()


def test_a_commit_that_the_user_drops_does_not_come_back(project):
    project.commit({"regret": ""})
    run_cards(project, "a")
    project.git("reset", "-q", "--hard", "HEAD^")
    project.fleet("land")
    assert project.files("HEAD") == {"README.md", "a.txt"}


def test_a_deleted_integration_branch_comes_back(project):
    run_cards(project, "a")
    project.git("branch", "-D", INTEGRATION)
    project.fleet("land")
    assert project.landed("HEAD") == ["a"]


@pytest.mark.slow
def test_a_conflict_with_the_base_goes_back_to_that_cards_own_agent(project):
    resolve = bash(r"sed -i '/^[<=>]\{7\}/d' README.md")
    run_cards(project, "before")
    project.add("clash", steps=[write("README.md", "the card's\n"), finish(), resolve, finish()])
    project.add("later", "--after", "clash")
    project.fleet("run")
    run_cards(project, "beside")
    project.commit({"README.md": "the person's\n"})

    said = project.fleet("deliver", code=1)
    assert "clash: it conflicts" in said and "later: " in said
    assert project.landed("HEAD") == ["before", "beside"]
    assert (project.statuses()["clash"], project.statuses()["later"]) == ("ready", "waiting")
    project.fleet("gc")
    project.git("gc", "-q", "--prune=now")

    project.server.requests.clear()
    project.fleet("run")
    project.fleet("deliver")
    assert {title_of(request) for request in project.server.requests} == {"clash"}
    assert len(project.events("clash", "conversation_started")) == 1
    assert (project.root / "README.md").read_text() == "the person's\nthe card's\n"
    assert project.git("log", "-4", "--format=%s").split() == ["later", "clash", "beside", "before"]


def test_a_base_that_is_gone_is_named(project):
    project.add("a")
    project.git("branch", "-m", "trunk/e2")
    assert "Did you mean 'trunk/e2'" in project.fleet("run", code=2)
    project.put({"fleet.toml": 'base = "trunk/e2"'})
    project.fleet("run")
