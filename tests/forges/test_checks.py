"""CI as the forges run it."""

import pytest

from fleet.delivery.forges.github_checks import Check, failures
from tests.forges.team import on, on_each_forge
from tests.support.remote import BASE


def job(name, conclusion, run, workflow="ci", event="pull_request"):
    return Check(name, conclusion, run, workflow, run, event)


@pytest.mark.parametrize(
    ("checks", "failed"),
    [
        ([job("a", "SUCCESS", 2), job("a", "FAILURE", 1)], ""),
        ([job("a", "SUCCESS", 1), job("a", "FAILURE", 2)], "a"),
        ([job("a", "FAILURE", 1), job("a", "", 2)], ""),
        ([job("a", "FAILURE", 1), job("a", "SUCCESS", 2, workflow="docs")], "a"),
        ([job("a", "CANCELLED", 1)], "a"),
        ([job("a", "CANCELLED", 1, event="push"), job("a", "SUCCESS", 2)], ""),
        ([job("a", "FAILURE", 1, event="push"), job("b", "SUCCESS", 2)], "a"),
        ([job("a", "FAILURE", 1), job("a", "SUCCESS", 2, event="push")], "a"),
        ([job("a", "FAILURE", 1), job("a", "FAILURE", 2, event="push")], "a"),
        ([job("deploy", "CANCELLED", 1), job("build", "", 2)], ""),
        ([job("a", "CANCELLED", 1), job("b", "FAILURE", 1)], "b"),
        ([Check("a", "ERROR"), Check("b", "TIMED_OUT", 1, "app"), Check("c", "SKIPPED")], "a b"),
    ],
)
def test_which_of_githubs_checks_have_failed(checks, failed):
    assert [each.name for each in failures(checks)] == failed.split()


@on_each_forge
def test_only_the_latest_run_counts(team, project, site):
    team.offer("a")
    site.fail_check(1, "tests", "a flake")
    site.pass_check(1, "tests")
    assert "Nothing has changed" in project.fleet("sync")
    site.fail_check(1, "tests", "hung", "failure" if site.kind == "gitea" else "timeout")
    project.fleet("sync")
    project.fleet("run")
    assert "hung" in team.told("a") and "a flake" not in team.told("a")


@on("github", "gitlab")
@pytest.mark.parametrize("how", ["squash", pytest.param("merge", marks=pytest.mark.slow)])
def test_a_child_is_pushed_after_it_is_retargeted(team, project, site, how):
    team.offer("a", "b:a")
    site.merge(1, how, keep_branch=True)
    project.fleet("sync")
    assert (site.head(2), BASE) == team.pull("b")["pushes"][-1]
    assert "Nothing has changed" in project.fleet("sync")


@on("gitlab")
@pytest.mark.parametrize("triggers", ["trigger_jobs", "bridges"])
def test_a_forks_failure_in_a_child_pipeline_comes_with_its_log(team, site, triggers):
    site.fork("stranger")
    theirs = team.clone("stranger")
    theirs.git("remote", "rename", "origin", "upstream")
    team.add_remote(theirs, "origin", "stranger", owner="stranger")
    team.log_in("stranger")
    theirs.add("a")
    theirs.fleet("run")
    theirs.fleet("pr", "--each")
    site.has_child, site.triggers = True, triggers
    site.fail_check(1, "tests", "expected 3")
    theirs.fleet("sync")
    theirs.fleet("run")
    assert "tests ended with:\nexpected 3" in team.told("a")
