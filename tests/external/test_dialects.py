"""Each real agent's own way of reporting, as seen when it was run, played by the scripted agent."""

import os

import pytest
from acp import schema

from subagents.external.steps import Step
from subagents.external.usage import Tally, in_message

RM = {"command": "rm README.md"}
TITLE = {"title": "Later"}


def goose(tool):
    return {"goose": {"toolCall": {"toolName": tool}}}


def step_of(*reports):
    step = Step()
    for report in reports:
        step.update(schema.ToolCallUpdate.model_validate({"toolCallId": "a", **report}))
    return step


@pytest.mark.parametrize(
    ("announced", "asked"),
    [
        pytest.param(
            [{"toolCallId": "a", "title": "shell", "rawInput": RM, "_meta": goose("shell")}],
            {"toolCallId": "a", "kind": "other", "rawInput": RM},
            id="goose gives no kind",
        ),
        pytest.param(
            [{"toolCallId": "a", "title": "bash", "kind": "execute", "rawInput": RM}],
            {"toolCallId": "gate-1", "kind": "execute", "rawInput": RM},
            id="reasonix asks under another id",
        ),
        pytest.param(
            [
                {"toolCallId": "a", "title": "Look", "kind": "read", "status": "in_progress"},
                {"toolCallId": "b", "title": "Tidy", "kind": "execute", "rawInput": RM},
            ],
            {"toolCallId": "confirmation", "kind": "other", "title": "Confirm Agent Actions"},
            id="openhands asks about all calls at once",
        ),
    ],
)
def test_a_denied_command_is_refused_and_logged_once(project, external_agent, announced, asked):
    project.configure('permissions.deny = "bash(rm *)"\n' + external_agent.table())
    external_agent.add("card", [["ask_about", announced, asked, RM["command"]]], [["write", "a"]])
    project.fleet("run")
    assert "README.md" in project.files()
    assert external_agent.prompts("card")[1].startswith("bash(rm README.md): Refused")
    assert project.fleet("log", "card").count("→ bash") == 1


@pytest.mark.parametrize(
    "report",
    [
        {"title": "fleet: add card", "rawInput": TITLE, "_meta": goose("fleet__add_card")},
        {
            "title": "add_card(title: Later)",
            "rawInput": TITLE,
            "_meta": {"gemini-cli": {"mcp": {"server_name": "fleet", "tool_name": "add_card"}}},
        },
        {
            "kind": "execute",
            "rawInput": {"server": "fleet", "tool": "add_card", "arguments": TITLE},
            "_meta": {"is_mcp_tool_call": True},
        },
        {
            "title": "use_capability",
            "rawInput": {"capability_id": "mcp-tool:fleet/add_card", "arguments": TITLE},
        },
    ],
    ids=["goose", "gemini", "codex", "reasonix"],
)
def test_a_call_to_one_of_fleets_tools_is_recognised(report):
    step = step_of(report, {"status": "completed", "_meta": {"more": 1}})
    logged = step.for_log(str)
    assert (step.hub_tool, logged.arguments) == ("add_card", '{"title": "Later"}')
    assert not step.had_side_effects


@pytest.mark.parametrize(
    ("tool", "arguments", "judged_as"),
    [
        ("write", {"path": "a", "content": "x"}, "edit"),
        ("shell", {"command": "ls"}, "bash"),
        ("k8s__kubectl", {"command": "delete ns prod"}, "k8s__kubectl"),
    ],
)
def test_only_gooses_own_tools_get_a_kind_from_their_names(tool, arguments, judged_as):
    assert step_of({"rawInput": arguments, "_meta": goose(tool)}).for_log(str).name == judged_as


@pytest.mark.parametrize(
    "asked",
    [{"kind": "delete", "title": "Remove", "rawInput": {"path": "a"}}, {"title": "deploy_prod"}],
)
def test_a_request_is_not_judged_as_another_call_that_is_running(project, external_agent, asked):
    project.configure('permissions.deny = ["edit", "deploy_prod"]\n' + external_agent.table())
    read = {"toolCallId": "a", "title": "Look", "kind": "read", "rawInput": {"path": "a"}}
    request = ["ask_about", [read], {"toolCallId": "b", **asked}, RM["command"]]
    external_agent.add("card", [request], [["run", "touch a"]])
    project.fleet("run")
    assert "README.md" in project.files() and "Refused" in external_agent.prompts("card")[1]


def test_calls_that_each_need_approval_must_come_one_at_a_time(project, external_agent):
    project.configure('permissions.ask = "bash(rm *)"\n' + external_agent.table())
    calls = [{"toolCallId": n, "title": "Tidy", "kind": "execute", "rawInput": RM} for n in "ab"]
    asked = {"toolCallId": "confirmation", "kind": "other", "title": "Confirm Agent Actions"}
    external_agent.add("card", [["ask_about", calls, asked, RM["command"]]], [["write", "a"]])
    project.fleet("run")
    assert "README.md" in project.files() and "one at a time" in external_agent.prompts("card")[1]


@pytest.mark.parametrize(("early", "late"), [([], [110]), ([0], [])])
def test_a_turns_tokens_count_once_whenever_a_running_total_comes(early, late):
    def total(tokens):
        return {"params": {"update": {"sessionUpdate": "usage_update", "cumulativeUsage": tokens}}}

    turn = {"result": {"stopReason": "end_turn", "usage": {"totalTokens": 110}}}
    before, after = ([total({"totalTokens": n}) for n in each] for each in (early, late))
    tally = Tally()
    for message in (*before, turn, *after):
        tally.note(in_message(message))
    assert tally.take_new().usage.total == 110


def test_a_commands_output_may_come_as_a_terminals():
    pieces = [{"_meta": {"terminal_output": {"data": text}}} for text in ("one ", "two")]
    assert step_of(*pieces).output == "one two"


def goose_usage(_requests):
    usage = {"inputTokens": 500, "cacheReadTokens": 300, "outputTokens": 50}
    update = {"sessionUpdate": "message_usage", "usage": usage}
    return ["notify", "_goose/unstable/session/update", {"update": update}]


def reasonix_usage(requests):
    n = (requests - 1) % 2 + 1  # it counts from zero again in the second run
    totals = {"promptTokens": 500 * n, "cacheHitTokens": 300 * n, "completionTokens": 50 * n}
    status = {"usage": {"cumulative": totals}}
    return ["notify", "_reasonix.io/session/status_update", {"status": status}]


def openhands_usage(n):
    totals = {"input_tokens": 500 * n, "cache_read_tokens": 300 * n, "output_tokens": 50 * n}
    update = {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "Hm."}}
    extras = {"field_meta": {"openhands.dev/metrics": totals}}
    return ["notify", "session/update", {"update": update, "_meta": extras}]


def acp_usage(n):
    totals = {"totalTokens": 550 * n, "cachedReadTokens": 300 * n, "outputTokens": 50 * n}
    update = {"sessionUpdate": "usage_update", "used": 1, "size": 2, "cumulativeUsage": totals}
    return ["notify", "session/update", {"update": update}]


@pytest.mark.parametrize("usage", [acp_usage, goose_usage, reasonix_usage, openhands_usage])
def test_tokens_are_counted_once_across_a_restart(project, external_agent, usage):
    project.configure(external_agent.table("--loads"))
    prompts = [usage(1), ["write", "a"], usage(2)], [usage(3), ["write", "b"]]
    external_agent.add("card", *prompts, options=["--review"])
    project.fleet("run", code=3)
    project.fleet("reject", "card", "-m", "Add b too.")
    project.fleet("run", code=3)
    counted = project.card("card")["usage"]
    assert (counted["prompt_tokens"], counted["cached_tokens"]) == (1500, 900)


def test_fleets_tools_can_be_named_apart_from_the_agents_own(project, external_agent):
    project.configure(external_agent.table() + 'preset = "openhands"')
    calls = [["tool", "list", {}], ["write", "a"], ["tool", "fleet_finish", {"summary": "Named."}]]
    external_agent.add("card", calls)
    project.fleet("run")
    listed = project.events("card", "tool_result")[0]["text"]
    assert listed == "fleet_add_card fleet_ask fleet_finish fleet_read"
    assert project.card("card")["summary"] == "Named."


def test_codex_is_logged_in_with_a_key_that_does_not_stay(
    project, external_agent, home, monkeypatch
):
    settings = 'preset = "codex"\nlogin = "~/.scripted/login.json"'
    project.configure(external_agent.table("--needs-login") + settings)
    external_agent.add("card", [["write", "a"]])
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert "is not logged in" in project.fleet("run", code=2)

    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-0123456789")
    assert ("Run fleet as an ordinary user" in project.fleet("run")) == (os.geteuid() == 0)
    assert project.landed() == ["card"]
    assert not list(external_agent.world.rglob("login.json"))
