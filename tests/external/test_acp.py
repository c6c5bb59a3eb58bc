"""ACP agents, by way of a scripted one."""

import json
import signal
import sys
from pathlib import Path

import pytest

from tests.support.project import assert_none_left, wait_for_process
from tests.support.scripted_server import finish, write

AWKWARD = Path(__file__).parents[1] / "support/awkward_server.py"


def results(project, card_id):
    return [event["text"] for event in project.events(card_id, "tool_result")]


@pytest.mark.smoke
def test_one_board_mixes_it_with_the_built_in_agent(project, external_agent):
    project.configure(external_agent.table() + 'prompt = "Be brief."')
    project.add("parent")
    steps = [["plan", "Look", "Write [bold]it"], ["say", "I begin."], ["run", "cat parent.txt"]]
    steps += [["write", "child.txt"], ["cost", 0.25], ["say", "All done."]]
    external_agent.add(
        "child", steps, options=["--after", "parent", "--verify", "test -e child.txt"]
    )

    assert "on scripted, guest." in project.fleet("run")

    assert project.landed() == ["parent", "child"]
    (prompt,) = external_agent.prompts("child")
    assert "Be brief.\n\nAlready done: parent" in prompt
    card = project.card("child")
    assert (card["summary"], card["cost"]) == ("All done.", 0.25)
    assert card["usage"] == {"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 30}
    log = project.fleet("log", "child")
    for shown in (
        "○ Write [bold]it",
        "I begin.",
        '→ bash command="cat parent.txt"',
        "committed as",
    ):
        assert shown in log
    assert [json.loads(line)["card"] for line in project.fleet("export").splitlines()] == ["parent"]


def test_a_failed_check_and_a_comment_are_its_next_prompts(project, external_agent, monkeypatch):
    monkeypatch.setenv("FLEET_BASE_URL", "http://127.0.0.1:9/v1")  # it needs no model of ours
    project.configure(external_agent.table("--loads"))
    prompts = [["write", "a", "bad"]], [["write", "a", "good"]], [["write", "b"]]
    external_agent.add("card", *prompts, options=["--review", "--verify", "grep good a"])

    project.fleet("run", code=3)
    project.fleet("reject", "card", "-m", "Add b too.")
    assert "guest has loaded its session" in project.fleet("run", code=3)

    _, failure, comment = external_agent.prompts("card")
    assert failure.startswith("The check failed: `grep good a`")
    assert comment == "A person reviewed your work, and wants changes: Add b too."
    assert len(project.events("card", "session_opened")) == 2
    assert "Replayed" not in project.fleet("log", "card")


def test_a_conflict_is_its_next_prompt(project, external_agent):
    project.configure(external_agent.table("--loads"))
    mend = [["write", "README.md", "both\n"]]
    external_agent.add("late", [["write", "README.md", "mine\n"]], mend, options=["--review"])
    project.add("early", steps=[write("README.md", "theirs\n"), finish()])
    project.fleet("run", code=3)
    project.fleet("approve", "late")
    project.fleet("run", code=3)
    assert "conflicts with card early in README.md" in external_agent.prompts("late")[1]
    assert project.text("README.md", "fleet/cards/late") == "both"


@pytest.mark.parametrize("loads", [True, False])
def test_after_a_kill_it_goes_on(project, external_agent, marker, loads):
    project.configure(external_agent.table(*["--loads"] * loads))
    first = [["say", "Half."], ["write", "one"], ["run", f"echo x > two; sleep {marker}"]]
    external_agent.add("card", first, [["write", "three"]])
    with project.started("run") as runner:
        wait_for_process(f"sleep {marker}")
        runner.send_signal(signal.SIGKILL)
    assert_none_left(marker)
    assert_none_left(str(external_agent.file))

    project.fleet("run")

    assert project.files() >= {"one", "two", "three"}
    second = external_agent.prompts("card")[1]
    assert "You were interrupted" in second
    assert ("Your task: card" in second, "You said: Half." in second) == (not loads, not loads)


def test_rules_settle_what_it_asks_for(project, external_agent):
    rules = '[permissions]\nask = "bash(touch *)"\ndeny = "bash(rm *)"\n'
    project.configure(rules + external_agent.table("--loads"))
    removing, touching = ["run", "env rm README.md"], ["run", "touch new"]
    external_agent.add("card", [removing], [touching], [touching, touching], [["say", "Fine."]])

    project.fleet("run", code=3)
    assert 'Refused by the rule deny = "bash(rm *)"' in external_agent.prompts("card")[1]
    assert project.card("card")["reason"] == 'bash(touch new) [ask = "bash(touch *)"]'
    assert "new" not in project.files("fleet/cards/card")

    project.fleet("approve", "card")
    project.fleet("run", code=3)  # an approval is for one call
    assert (
        "approved this, so make the same call again: bash(touch new)"
        in external_agent.prompts("card")[2]
    )

    project.fleet("reject", "card", "-m", "Once is enough.")
    project.fleet("run")
    assert external_agent.prompts("card")[3] == "A person said no. Once is enough."
    assert project.files() >= {"new", "README.md"}


def test_it_gets_the_hubs_servers_under_the_hubs_policy(project, external_agent, monkeypatch):
    monkeypatch.setenv("PROBE_TOKEN", "hunter2-hunter2")
    server = f"[mcp.probe]\ncommand = '{sys.executable}'\nargs = ['{AWKWARD}']\n"
    server += 'tools = ["token", "die"]\nenv = { TOKEN = "${PROBE_TOKEN}" }\n'
    project.configure(f'permissions.deny = "probe__die"\n{server}{external_agent.table()}')
    calls = [["list", {}], ["probe__token", {}], ["probe__die", {}]]
    asking = [["tool", "ask", {"question": "Which name?"}], ["until_cancelled"]]
    finishing = [["write", "a"], ["tool", "finish", {"summary": "Named."}], ["say", "Bye."]]
    external_agent.add("card", [*(["tool", *call] for call in calls), *asking], finishing)

    project.fleet("run", code=3)
    listed, echoed, refused, _ = results(project, "card")
    assert listed == "add_card ask finish probe__die probe__token read"
    assert echoed == "it is [REDACTED:PROBE_TOKEN]"
    assert refused.startswith('Refused by the rule deny = "probe__die"')
    assert "hunter2" not in project.fleet("log", "card", "--json")
    assert project.card("card")["reason"] == "Which name?"

    project.fleet("answer", "card", "a")
    project.fleet("run")
    assert external_agent.prompts("card")[1].endswith("A person answers: a")
    assert project.card("card")["summary"] == "Named."


def test_a_remark_cuts_its_turn_short(project, external_agent, marker):
    project.configure(external_agent.table())
    external_agent.add("card", [["run", f"sleep {marker}"], ["until_cancelled"]], [["write", "a"]])
    with project.started("run") as runner:
        sleeper = wait_for_process(f"sleep {marker}")
        project.fleet("say", "card", "Call it a.")
        sleeper.kill()
        assert runner.wait() == 0
    assert external_agent.prompts("card")[1] == "A person says: Call it a."


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (["crash"], "guest exited with 3. Its standard error ends:\nSomething broke inside."),
        (["unasked", "echo '<html>'; sleep 600"], "It printed what is not ACP: '<html>'"),
        (["unasked", "sleep 600"], "guest said nothing for 2 s"),
        (["stop", "refusal"], "guest refused the task"),
        (["stop", "bored"], "guest gave an answer that is not ACP"),
    ],
    ids=["crash", "junk", "hang", "refusal", "wrong answer"],
)
def test_its_trouble_fails_its_card_and_leaves_only_the_work(
    project, external_agent, marker, step, reason
):
    project.configure(external_agent.table() + "patience = 2\n" * ("said nothing" in reason))
    leave_behind = f"echo kept > kept; setsid sleep {marker} >/dev/null 2>&1 &"
    external_agent.add("card", [["unasked", leave_behind], step])
    project.add("other")

    project.fleet("run", code=1)

    assert reason in project.card("card")["reason"]
    assert project.text("kept", "fleet/cards/card") == "kept"
    assert project.landed() == ["other"]
    assert_none_left(marker)
    assert_none_left(str(external_agent.file))


def test_limits_hold_within_a_turn(project, external_agent):
    project.configure("limits.turns = 2\n" + external_agent.table())
    external_agent.add("card", [["write", name] for name in "abc"])
    project.fleet("run", code=1)
    assert "limits.turns = 2" in project.card("card")["reason"]
    assert project.files("fleet/cards/card") & set("abc") == {"a", "b"}


def test_the_built_in_agent_can_take_over(project, external_agent):
    project.configure(external_agent.table())
    external_agent.add("card", [["write", "a"], ["crash"]])
    project.fleet("run", code=1)
    project.server.scripts["card"] = [write("b"), finish()]
    project.fleet("edit", "card", "--agent", "build")
    project.fleet("retry", "card")
    project.fleet("run")
    assert project.files() >= {"a", "b"}


def test_a_forbidden_call_that_it_did_not_ask_about_waits_for_a_person(project, external_agent):
    project.configure(
        'permissions.deny = ["bash(rm *)", "write", "fetch"]\n' + external_agent.table()
    )
    unasked = [["on_its_own", "rm README.md"], ["until_cancelled"]]
    external_agent.add("card", [["write", "a"]], unasked)
    project.fleet("run", code=3)
    assert 'Refused by the rule deny = "write"' in external_agent.prompts("card")[1]
    assert "did not ask, and has already run bash(rm README.md)" in project.card("card")["reason"]


def test_a_prompt_that_it_never_answered_is_sent_again(project, external_agent):
    project.configure(external_agent.table("--loads"))
    prompts = [["write", "a"]], [["crash"]], [["write", "b"]]
    external_agent.add("card", *prompts, options=["--verify", "test -e b"])
    project.fleet("run", code=1)
    project.fleet("retry", "card")
    project.fleet("run")
    _, lost, again = external_agent.prompts("card")
    assert again == lost
