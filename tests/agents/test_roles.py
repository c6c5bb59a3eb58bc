"""Helpers, roles, tiers, plans and the reviewer. The model is scripted."""

import json

from tests.support.scripted_server import bash, call, finish, in_order, together, write


def starts(project):
    return {json.dumps([r["tools"], r["messages"][0]]) for r in project.server.requests}


def test_a_helper_only_looks_and_only_its_conclusion_comes_back(project):
    project.configure('[permissions]\nallow = ["write", "bash"]')
    tries = write("no") + bash("touch no") + call("ask", question="?") + call("delegate", task="x")
    project.server.scripts["helper"] = [
        call("read", path="README.md") + tries,
        finish("It greets."),
    ]
    project.add("a", steps=[call("delegate", task="What is in the README?"), write("a"), finish()])
    project.fleet("run")
    seen, *refused = project.server.results("helper")
    assert seen == "hello\n" and [each.startswith("Refused") for each in refused] == [True] * 4
    assert project.server.results("a")[0] == "It greets." and "no" not in project.files()
    assert len(starts(project)) == 1
    assert project.card("a")["usage"]["prompt_tokens"] == 500
    assert "helper-" in project.fleet("log", "a")


def test_calls_that_only_look_run_side_by_side_and_others_in_order(project):
    project.server.scripts["helper"] = [together(3)(finish("Met."))]
    look, ask = call("read", path="a"), call("delegate", task="Meet")
    project.add("a", steps=[look + write("a", "new") + look + ask + ask + ask, finish()])
    project.fleet("run")
    before, _, *rest = project.server.results("a")
    assert "No such file" in before and rest == ["new", "Met.", "Met.", "Met."]


def test_a_helper_that_never_concludes_is_stopped(project):
    project.server.scripts["helper"] = [call("search", pattern=f"p{n}") for n in range(30)]
    project.add("a", steps=[call("delegate", task="Roam"), write("a"), finish()])
    project.fleet("run")
    assert "no conclusion in 25 turns" in project.server.results("a")[0]
    assert "Time is up" in project.server.requests_of("helper")[-1]["messages"][-1]["content"]


def test_a_proposed_card_is_a_draft(project):
    def propose(title, *after):
        return call("add_card", title=title, body="Why.", after=after)

    steps = [propose("Tidy up", "this"), propose("Tidy up"), propose("a"), propose("B", "nope")]
    project.add("a", steps=[*steps, write("a"), finish()])
    assert "proposed by card a" in project.fleet("run", code=3)
    assert project.statuses() == {"a": "done", "tidy-up": "draft"}
    assert project.card("tidy-up")["after"] == ["a"]
    _, twice, own, orphan, _ = project.server.results("a")
    assert "already" in twice and "your own task" in own and "tidy-up, this" in orphan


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


def test_a_plan_is_a_graph_of_drafts(project):
    parse = call("add_card", title="Parse", body="In p.py.", verify=["test -f p"], touches=["p"])
    document = call("add_card", title="Document", body="", after=["parse"])
    steps = [
        call("read", path="README.md"),
        write("no"),
        finish(),
        parse + document,
        finish("Two."),
    ]
    project.server.scripts["plan"] = steps
    said = project.fleet("plan", "Read headers")
    assert "test -f p" in said and said.endswith("Next: fleet approve parse document\n")
    assert project.statuses() == {"parse": "draft", "document": "draft"}
    assert project.card("document")["after"] == ["parse"] and project.card("parse")["touches"] == [
        "p"
    ]
    assert project.server.results("plan")[1].startswith("Refused")
    assert "no card yet" in project.server.results("plan")[2] and not project.git("status", "-s")

    project.server.scripts |= {"Parse": [write("p"), finish()], "Document": [write("d"), finish()]}
    project.fleet("approve", "parse", "document")
    project.fleet("run")
    assert project.landed() == ["parse", "document"]


def test_a_plan_that_comes_to_nothing_says_so(project):
    project.server.scripts["plan"] = [finish()]
    assert "unfinished" in project.fleet("plan", "Anything", code=1)
    assert "empty" in project.fleet("plan", " ", code=2)


def test_a_reviewer_reads_the_diff_afresh_and_can_send_it_back(project):
    project.configure("[agents.reviewer]")
    verdicts = [write("no"), finish("Hmm."), finish("**CHANGES**: say please"), finish("Approve.")]
    project.server.scripts["reviewer"] = in_order(*verdicts)
    project.add(
        "a", steps=[write("a", "now\n"), finish("Asked."), write("a", "please\n"), finish()]
    )
    project.fleet("run")
    first, *_, last = (each["messages"] for each in project.server.requests_of("reviewer"))
    assert len(first) == len(last) == 2 and "+now" in first[1]["content"]
    assert "A reviewer wants changes: say please" in project.server.results("a")[1]
    assert project.text("a") == "please" and "no" not in project.files()
    assert len(starts(project)) == 1


def test_a_reviewer_who_is_never_content_leaves_it_to_a_person(project):
    project.configure("limits.attempts = 1\n[agents.reviewer]")
    project.server.scripts["reviewer"] = [finish("CHANGES: more")]
    project.add("a")
    project.fleet("run", code=3)
    assert project.card("a")["reason"] == "the reviewer wants changes: more"
