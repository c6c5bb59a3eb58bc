"""`fleet gc` keeps all that undo, retry and a revert need, and drops what a stack leaves behind."""

import pytest

from tests.support.project import INTEGRATION
from tests.support.scripted_server import finish, write


@pytest.fixture
def landed(project):
    """`child` depends on `a`, which has a second version ready."""
    project.add("a", steps=[write("a.txt"), finish(), write("a.txt", "second\n"), finish()])
    project.add("child", "--after", "a")
    project.fleet("run")
    project.server.requests.clear()
    return project


@pytest.fixture
def hotfix(project):
    project.git("branch", "release")
    project.add("fix", "--base", "release")
    project.fleet("run")
    project.server.requests.clear()
    return project


def collect(project):
    """Git then forgets all that no ref holds."""
    said = project.fleet("gc")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    return said


def refs(project, *prefixes):
    return project.git("for-each-ref", "--format=%(refname)", *prefixes).split()


@pytest.mark.slow
def test_undo_and_retry_need_no_model_after_gc(landed):
    collect(landed)
    landed.fleet("undo", "a")
    collect(landed)
    landed.fleet("retry", "a")
    landed.fleet("run")
    assert landed.landed() == ["a", "child"] and not landed.server.requests


@pytest.mark.slow
def test_a_rejected_card_that_lands_again_leaves_no_archive(landed):
    landed.fleet("reject", "a", "-m", "Say second.")
    landed.fleet("run")
    assert "Kept" not in collect(landed)
    assert not refs(landed, "refs/fleet/archive") and landed.text("a.txt") == "second"


def test_the_work_of_an_undone_card_outlives_its_deleted_branch(landed):
    landed.fleet("undo", "child")
    landed.git("branch", "-D", "fleet/cards/child")
    assert "Kept" in collect(landed)
    assert landed.git("log", "--all", "--format=%h", "--", "child.txt")


@pytest.mark.parametrize("keeps_trailers", [True, False])
def test_a_squashed_card_is_reverted_with_no_model_after_gc(landed, keeps_trailers):
    landed.git("merge", "-q", "--squash", INTEGRATION)
    landed.git("commit", "-q", "--no-edit" if keeps_trailers else "-mSquashed")
    landed.fleet("deliver")
    assert "Kept" not in collect(landed) and not refs(landed, "refs/fleet/archive/cards")
    assert "+x" in landed.fleet("diff", "child")
    landed.fleet("undo", "child")
    landed.fleet("deliver")
    assert landed.files("HEAD") == {"README.md", "a.txt"} and not landed.server.requests


def test_another_bases_branch_goes_once_it_is_empty_and_comes_back_for_a_revert(hotfix):
    collect(hotfix)
    assert hotfix.landed("fleet/into/release") == ["fix"]
    hotfix.fleet("deliver")
    assert "fleet/into/release" in collect(hotfix)
    assert not refs(hotfix, "refs/heads/fleet/into", "refs/fleet/into", "refs/fleet/archive")
    hotfix.fleet("undo", "fix")
    hotfix.fleet("deliver")
    assert hotfix.files("release") == {"README.md"} and not hotfix.server.requests


def test_another_bases_branch_stays_while_a_person_uses_it(hotfix):
    hotfix.fleet("deliver")
    hotfix.git("switch", "-q", "fleet/into/release")
    collect(hotfix)
    mine = hotfix.commit({"mine": "x"})
    hotfix.git("switch", "-q", "release")
    collect(hotfix)
    assert hotfix.git("rev-parse", "fleet/into/release") == mine


def test_a_base_that_was_merged_and_deleted_leaves_nothing(hotfix):
    hotfix.fleet("deliver")
    hotfix.git("merge", "-q", "release")
    hotfix.git("branch", "-d", "release")
    assert "Kept" not in collect(hotfix)
    assert not refs(hotfix, "refs/heads/fleet/into", "refs/fleet/into", "refs/fleet/archive")
