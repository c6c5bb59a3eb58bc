"""Decisions, briefs and rules reach cards, with a scripted model and all else real."""

import json
import re
import shlex

from tests.support.project import FLEET
from tests.support.scripted_server import after, call, finish, write


def obeying(name):
    """Keeps its file equal to the WANT-… words that it has been sent, and then finishes."""

    def step(request):
        content = " ".join(sorted(set(re.findall(r"WANT-[a-z]+", str(request["messages"]))))) + "\n"
        calls = [each for message in request["messages"] for each in message.get("tool_calls", ())]
        written = [json.loads(each["function"]["arguments"]).get("content") for each in calls]
        return finish() if content in written else write(name, content)

    return step


def decisions(project):
    return json.loads(project.fleet("decisions", "--json"))


def test_a_decision_reopens_landed_held_and_asking_cards_with_one_rebuild(project):
    project.configure('review = "after"\nverify = ["true"]')
    for card, *options in (["a"], ["child", "--after", "a"]):
        project.add(card, "--group", "port", *options, steps=[obeying(card)])
    project.add("agrees", "--group", "port")
    project.add("held", "--group", "port", "--review")
    project.add("asks", "--group", "port", steps=[call("ask", question="How?"), obeying("asks")])
    project.add("outside", steps=[obeying("outside")])
    project.fleet("run", code=3)
    project.fleet("approve", "a", "child", "agrees", "held", "outside")
    moves = project.git("reflog", "fleet/integration").count("\n")

    said = project.fleet("decide", "Use [b]WANT-toml.", "--group", "PORT")

    assert "3 landed, to be reopened: a, child, agrees" in said and "\nd1\n" in said
    assert project.landed() == ["outside"]
    assert project.git("reflog", "fleet/integration").count("\n") <= moves + 1
    project.fleet("deliver")
    assert project.landed("HEAD") == ["outside"]

    project.fleet("run")
    assert [project.text(name) for name in ("a", "child", "asks")] == ["WANT-toml"] * 3
    cards = {card["id"]: card for card in json.loads(project.fleet("list", "--json"))}
    assert [name for name, c in cards.items() if c["approved"]] == ["agrees", "held", "outside"]
    assert [name for name, card in cards.items() if card["decisions"] != ["d1"]] == ["outside"]
    assert not any(card["attempts"] for card in cards.values())
    assert "d1  group port; heard by 5 cards\n    Use [b]WANT-toml." in project.fleet("decisions")


def test_a_child_outside_the_group_is_flagged_if_its_parent_changes(project):
    project.add("parent", "--group", "port", steps=[obeying("parent")])
    project.add("child", "--after", "parent")
    project.fleet("run")

    said = project.fleet("decide", "WANT-toml", "--group", "port")
    project.fleet("run")

    assert "1 to wait until a parent has landed again: child" in said
    (flag,) = project.card("child")["flags"]
    assert flag.endswith("WANT-toml") and len(project.server.requests_of("child")) == 2


def test_a_decision_during_the_last_turn_is_heard_before_the_landing(project):
    def decide(text):
        return lambda: project.elsewhere("decide", text, "--from-now")

    project.add("landed")
    project.fleet("run")
    project.configure("[agents.cli]\ncommand = ['sh', '-c', 'grep -o WANT-[a-z]* > outside; true']")
    last_turn = after(decide("WANT-toml"), finish())
    project.add("race", "--best-of", "2", steps=[write("race"), last_turn, obeying("race")])
    project.add("external", "--agent", "cli", "--after", "race")

    project.fleet("run")

    assert project.text("race") == project.text("outside") == "WANT-toml"
    assert [(each["id"], each["heard_by"]) for each in decisions(project)] == [
        ("d1", ["race", "external"])
    ]
    assert len(project.server.requests_of("landed")) == 2


def test_a_decision_in_mid_merge_stops_the_landing(project):
    once = shlex.quote(str(project.root.parent / "once"))
    decide = shlex.join([*FLEET, "-C", str(project.root), "decide", "WANT-toml", "--from-now"])
    project.put({".git/hooks/commit-msg": f"#!/bin/sh\nmkdir {once} && {decide}; true\n"})
    (project.root / ".git/hooks/commit-msg").chmod(0o755)
    project.add("a", steps=[obeying("a")])

    project.fleet("run")

    assert project.text("a") == "WANT-toml" and len(project.events("a", "card_landed")) == 1


def test_a_changed_brief_and_rules_reach_unlanded_cards_and_reopen_none(project):
    def plan(brief):
        cards = [{"id": name, "title": name} for name in ("landed", "held", "running", "later")]
        cards[1]["review"], cards[2]["after"], cards[3]["after"] = True, ["landed"], ["running"]
        project.put({"plan.json": json.dumps({"brief": brief, "cards": cards})})
        project.elsewhere("add", "--from", "plan.json")

    def change_both():
        plan("WANT-brief")
        project.put({"AGENTS.md": "WANT-rules"})

    project.commit({"AGENTS.md": "Be brief."})
    plan("Use JSON.")
    project.server.scripts |= {name: [obeying(name)] for name in ("landed", "held", "later")}
    project.server.scripts["running"] = [
        write("x"),
        after(change_both, finish()),
        obeying("running"),
    ]
    project.fleet("run", "landed", "held", code=3)
    project.fleet("run", code=3)

    both = "WANT-brief WANT-rules"
    assert [project.text(name) for name in ("landed", "running", "later")] == ["", both, both]
    assert project.text("held", "fleet/cards/held") == both
    before, since = (project.server.requests_of(name)[0] for name in ("running", "later"))
    assert before["messages"][0] == since["messages"][0], "the shared prefix has changed"

    project.fleet("approve", "held")
    project.put({"src/AGENTS.md": "Nothing for this card."})
    project.put({".claude/rules/held.md": "---\npaths: held\n---\nKeep it short."})
    project.fleet("deliver", code=1)
    assert "held" not in project.landed("HEAD")
    reason = project.card("held")["reason"]
    assert reason == "it has to hear the new rules for files that match **/held"
    project.fleet("run")
    assert "held" in project.landed()


def test_a_rejection_and_an_answer_become_decisions(project):
    for card in "ab":
        project.add(card, "--group", "port", steps=[obeying(card)])
    project.add("asks", steps=[call("ask", question="Tabs?"), obeying("asks")])
    project.fleet("run", code=3)

    assert "Decided d1." in project.fleet("reject", "a", "-m", "WANT-toml", "--decide")
    assert "Decided d2." in project.fleet("answer", "asks", "WANT-tabs", "--decide")
    project.fleet("run")

    assert [project.text(name) for name in "ab"] == ["WANT-tabs WANT-toml"] * 2
    assert project.text("asks") == "WANT-tabs"
    assert [(d["group"], d["question"]) for d in decisions(project)] == [
        ("port", None),
        (None, "Tabs?"),
    ]


def test_bad_input_changes_nothing_and_ids_are_not_reused(project):
    assert "is empty" in project.fleet("decide", " ", code=2)
    assert "the limit is 10,000" in project.fleet("decide", "x" * 10_001, code=2)
    assert "No card is in the group 'x'" in project.fleet("decide", "A", "--group", "x", code=2)
    assert "No decision 'd1' holds" in project.fleet("decisions", "--drop", "d1", code=2)
    assert decisions(project) == []

    assert [project.fleet("decide", "A").split()[-1] for _ in range(2)] == ["d1", "d1"]
    assert "Dropped d1: A" in project.fleet("decisions", "--drop", "D1")
    assert project.fleet("decide", "A").split()[-1] == "d2"
