"""Roles, the large model and the reviewer. The model is scripted."""

import json

import pytest

from tests.support.scripted_server import bash, finish, in_order, write


def starts(project):
    return {json.dumps([r["tools"], r["messages"][0]]) for r in project.server.requests}


def test_a_role_has_its_own_text_model_and_limits_on_the_shared_prefix(project):
    project.configure(f"""
        [models.other]
        base_url = "{project.server.url}"
        model = "writer"
        [agents.docs]
        model = "other"
        tools = ["read", "write"]
        prompt = "You write docs."
    """)
    assert "Did you mean 'docs'" in project.fleet("add", "x", "--agent", "doc", code=2)
    project.add("a", "--agent", "docs", steps=[bash("touch no"), write("a"), finish()])
    project.add("b", "--agent", "docs", "--model", "default")
    project.add("look", "--agent", "plan", steps=[write("no"), finish("All is well.")])
    project.fleet("run", code=3)
    first = project.server.requests_of("a")[0]
    assert first["model"] == "writer" and first["messages"][1]["content"].startswith(
        "You write docs."
    )
    assert project.server.requests_of("b")[0]["model"] == "scripted"
    assert "your role has only: read, write" in project.server.results("a")[0]
    assert "read-only" in project.server.results("look")[0]
    assert "no" not in project.files() | project.files("fleet/cards/look")
    assert len(starts(project)) == 1 and project.card("a")["agent"] == "docs"


def test_the_last_attempt_goes_to_the_large_model(project):
    project.configure(f"""
        limits.attempts = 2
        models.large = {{ base_url = "{project.server.url}", model = "big" }}
    """)
    project.add("a", "--verify", "test -f a", steps=[finish(), finish(), write("a"), finish()])
    project.fleet("run")
    assert [each["model"] for each in project.server.requests] == ["scripted"] * 2 + ["big"] * 2


@pytest.mark.smoke
def test_a_reviewer_reads_the_diff_afresh_and_can_send_it_back(project):
    project.configure("[agents.reviewer]")
    verdicts = [write("no"), finish("Hmm."), finish("**CHANGES**: say please"), finish("Approve.")]
    project.server.scripts["reviewer"] = in_order(*verdicts)
    project.add(
        "a",
        "--accept",
        "Polite",
        steps=[write("a", "now\n"), finish("Asked."), write("a", "please\n"), finish()],
    )
    project.fleet("run")
    first, *_, last = (each["messages"] for each in project.server.requests_of("reviewer"))
    assert len(first) == len(last) == 2 and "+now" in first[1]["content"]
    assert 'nothing is said of the criterion "Polite"' in first[1]["content"]
    assert "A reviewer wants changes: say please" in project.server.results("a")[1]
    assert project.text("a") == "please" and "no" not in project.files()
    assert len(starts(project)) == 1


def test_a_reviewer_who_is_never_content_leaves_it_to_a_person(project):
    project.configure("limits.attempts = 1\n[agents.reviewer]")
    project.server.scripts["reviewer"] = [finish("CHANGES: more")]
    project.add("a")
    project.fleet("run", code=3)
    assert project.card("a")["reason"] == "the reviewer wants changes: more"
