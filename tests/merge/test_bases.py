"""A base for each card, and a default base that never changes in silence."""

import json

from tests.support.project import INTEGRATION
from tests.support.scripted_server import bash, finish

BASE = "trunk/é"


def test_a_hotfix_and_other_work_share_a_run(project):
    project.git("branch", "release/1")
    project.commit({"unreleased": ""})
    project.add("fix", "--base", "release/1", steps=[bash("ls > seen"), finish()])
    project.add("feature")
    project.fleet("run")
    assert project.landed("fleet/into/release/1") == ["fix"] and project.landed() == ["feature"]
    assert "unreleased" not in project.text("seen", "fleet/into/release/1")
    assert [project.card(each)["base"] for each in ("fix", "feature")] == ["release/1", BASE]
    project.fleet("deliver", "fix")
    assert project.landed("release/1") == ["fix"] and project.landed("HEAD") == []
    project.fleet("deliver")
    assert project.landed("HEAD") == ["feature"]


def test_a_base_must_exist_and_be_the_parents_too(project):
    project.git("branch", "release")
    assert "Did you mean 'release'" in project.fleet("add", "A", "--base", "relaese", code=2)
    assert "no branch" in project.fleet("add", "A", "--base", "release~0", code=2)
    project.add("fix", "--base", "release")
    assert "would not get" in project.fleet("add", "B", "--after", "fix", code=2)
    plan = json.dumps([{"title": "B", "after": "fix"}])
    assert "would not get" in project.fleet("add", "--from", "-", stdin=plan, code=2)
    assert list(project.statuses()) == ["fix"]


def test_a_deleted_base_fails_only_its_own_cards(project):
    project.git("branch", "release")
    project.add("fix", "--base", "release")
    project.add("feature")
    project.git("branch", "-D", "release")
    assert "'release' does not exist" in project.fleet("run", code=1)
    assert project.statuses() == {"fix": "failed", "feature": "done"}


def test_a_card_added_from_another_branch_says_where_it_goes(project):
    assert "Note" not in project.fleet("add", "First")
    project.git("switch", "-qc", "side")
    assert f"goes to {BASE}" in project.fleet("add", "Second")
    assert "Note" not in project.fleet("add", "Third", "--base", "side")


def test_a_config_without_a_base_does_not_flip_it(project):
    project.git("branch", "dev")
    project.add("a")
    project.put({"fleet.toml": 'base = "dev"'})
    project.fleet("run")
    (project.root / "fleet.toml").unlink()
    project.commit({"only on the trunk": ""})
    project.add("b")
    project.fleet("run")
    project.fleet("deliver")
    assert project.landed("dev") == ["a", "b"] and "only on the trunk" not in project.files()


def test_a_config_that_names_another_base_says_what_moves(project):
    project.git("branch", "dev")
    project.add("a")
    project.fleet("run")
    project.put({"fleet.toml": 'base = "dev"'})
    assert "cards move to it: a" in project.fleet("deliver")
    assert project.landed("dev") == ["a"]


def test_a_persons_commit_on_the_integration_branch_stays_on_the_stack(project):
    project.add("a")
    project.fleet("run")
    project.git("switch", "-q", INTEGRATION)
    project.commit({"by hand": ""})
    project.git("switch", "-q", BASE)
    project.commit({"meanwhile": ""})
    project.fleet("undo", "a")
    project.fleet("deliver")
    assert project.files("HEAD") == {"README.md", "by hand", "meanwhile"}


def test_a_namesake_with_other_changes_is_not_taken_for_our_card(project):
    project.add("a")
    project.fleet("run")
    project.commit({"theirs": ""}, f"a\n\nFleet-Card: a\nFleet-Change: {'1' * 32}")
    project.fleet("deliver")
    assert "a.txt" in project.files("HEAD")


def test_a_base_that_is_reset_while_the_delivery_is_checked_stays_reset(project):
    reset = f"test ! -f oops || git -C '{project.root}' reset -q --hard HEAD^"
    project.configure(f'permissions.sandbox = "off"\nverify = "{reset}"')
    project.add("a")
    project.fleet("run")
    project.commit({"oops": ""})
    project.fleet("deliver")
    assert "oops" not in project.files("HEAD")
