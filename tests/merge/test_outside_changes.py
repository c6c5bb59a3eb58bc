"""What people do with git or on the forge loses no work, and ships none by mistake."""

import pytest

from tests.support.project import INTEGRATION
from tests.support.remote import BASE, push_to
from tests.support.scripted_server import bash, finish, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("gh")]
WORKFLOW = ".github/workflows/ci.yml"


def land(project, *ids):
    for card_id in ids:
        project.add(card_id)
    project.fleet("run", "--jobs", "1")


def rewrite_the_request(reviewer, *git_args, files=None):
    reviewer.git("fetch", "-q")
    reviewer.git("switch", "-q", "--detach", f"origin/{INTEGRATION}")
    reviewer.put(files or {})
    reviewer.git(*git_args)
    reviewer.git("push", "-qf", "origin", f"HEAD:{INTEGRATION}")


def test_a_reviewers_amendment_is_taken_in(project, forge, reviewer):
    land(project, "a", "b")
    project.fleet("pr")
    rewrite_the_request(reviewer, "commit", "-qa", "--amend", "--no-edit", files={"b.txt": "new"})
    project.fleet("pr")
    assert forge.text("b.txt") == project.text("b.txt") == "new"


def test_a_rebase_of_the_request_brings_no_removed_card_back(project, forge, reviewer):
    land(project, "a")
    project.fleet("pr")
    push_to(reviewer, INTEGRATION, {"theirs": "x"})
    project.fleet("pr")
    land(project, "b")
    project.fleet("pr")
    push_to(reviewer, BASE, {"meanwhile": "x"})
    rewrite_the_request(reviewer, "rebase", f"origin/{BASE}")
    project.git("pull", "-q", "origin", BASE)
    project.fleet("rm", "b")
    project.fleet("pr")
    assert forge.files() == project.files() == {"README.md", "a.txt", "theirs", "meanwhile"}


def test_merging_the_base_into_the_request_does_not_undo_a_later_revert(project, forge, reviewer):
    land(project, "a")
    project.fleet("pr")
    mistake = push_to(reviewer, BASE, {"mistake": "x"})
    rewrite_the_request(reviewer, "merge", "--no-edit", f"origin/{BASE}")
    project.git("pull", "-q", "origin", BASE)
    project.git("revert", "--no-edit", mistake)
    project.fleet("pr")
    assert forge.files() == project.files() == {"README.md", "a.txt"}


def test_a_withdrawn_commit_in_the_merged_history_delivers_nothing(project, forge, reviewer):
    land(project, "a", "b")
    project.fleet("pr")
    push_to(reviewer, INTEGRATION, {"theirs": "x"})
    project.fleet("undo", "a")
    project.fleet("pr")
    project.fleet("retry", "a")
    project.fleet("run")
    project.git("merge", "--no-ff", "--no-edit", f"origin/{INTEGRATION}")
    assert "a.txt" not in project.files("HEAD")
    project.fleet("deliver")
    assert "a.txt" in project.files("HEAD")


@pytest.mark.parametrize("then", ["reject", "rebuild"])
def test_an_unfinished_card_does_not_publish_its_flagged_parent(project, forge, then):
    project.configure('review = "after"')
    project.add("a", steps=[write(WORKFLOW), finish()])
    project.add("child", "--after", "a", "--review")
    project.fleet("run", code=3)
    project.commit({"meanwhile": ""})
    project.fleet(*(["reject", "a", "-m", "No."] if then == "reject" else ["deliver"]))
    assert "Did not push fleet/cards/child" in project.fleet("pr", "--unfinished")
    assert not forge.git("log", "--all", "--", WORKFLOW)


def test_undo_of_a_card_that_was_merged_by_hand_reverts_it(project):
    land(project, "a")
    project.git("merge", "-q", "--ff-only", INTEGRATION)
    assert project.fleet("undo", "a").startswith("revert-a")
    project.fleet("deliver")
    assert project.files("HEAD") == {"README.md"}


def test_a_squash_of_the_parent_does_not_deliver_the_child_that_tidies_up(project):
    project.add("a", steps=[bash("echo 1 > feature; echo 2 > debug"), finish()])
    project.add("tidy", "--after", "a", steps=[bash("rm debug"), finish()])
    project.fleet("run")
    project.git("merge", "--squash", project.card("a")["commit"])
    project.git("commit", "-qm", "Feature")
    project.fleet("deliver")
    assert project.files("HEAD") == {"README.md", "feature"}


def test_gc_keeps_a_persons_amendment_of_the_stack(project):
    land(project, "a")
    project.git("switch", "-q", INTEGRATION)
    project.put({"a.txt": "mine"})
    project.git("commit", "-qa", "--amend", "--no-edit")
    mine = project.git("rev-parse", "HEAD")
    project.git("switch", "-q", BASE)
    assert "kept as refs/fleet/archive/" in project.fleet("deliver")
    project.fleet("gc")
    assert project.git("for-each-ref", "--contains", mine)


def test_a_reset_is_noticed_after_a_commit_to_one_of_the_cards_files(project):
    project.add("a", steps=[bash("echo a | tee -a README.md a.txt"), finish()])
    project.fleet("run")
    project.fleet("deliver")
    project.git("reset", "-q", "--hard", "HEAD^")
    project.commit({"README.md": "Title\n\nhello\n"})
    assert "no longer has a" in project.fleet("deliver")


def test_no_base_moves_if_another_cannot(project):
    project.git("branch", "release")
    project.add("fix", "--base", "release")
    land(project, "a")
    project.put({"a.txt": "mine"})
    assert "Nothing was changed" in project.fleet("deliver", "fix", "a", code=1)
    assert project.landed("release") == []
