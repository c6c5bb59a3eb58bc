"""Replies that call no tool, and what fleet does to get a call. The model is scripted."""

import json
import threading

import pytest

from board.messages import Image, Message, ToolCall
from subagents.inference.apis.json_replies import as_json_turns
from subagents.repetition import is_looping
from tests.support.scripted_server import Step, bash, call, finish, in_order, write

CALL = json.dumps({"name": "write", "arguments": {"path": "a", "content": "x"}})


def text(said, finish_reason="stop", **more):
    return Step(text=said, finish_reason=finish_reason, **more)


def way_of(request):
    return "json" if "response_format" in request else request["tool_choice"]


def ways(project, title):
    return list(map(way_of, project.server.requests_of(title)))


def as_json(name, arguments):
    return json.dumps({"thought": f"Now {name}.", "name": name, "arguments": arguments})


def talker(*steps):
    """Only talks, unless its reply is held to a JSON schema."""
    left = list(steps)

    def reply(request):
        if way_of(request) != "json":
            return text("Let me explain what I would do.")
        ((name, arguments),) = left.pop(0).calls
        return text(as_json(name, json.loads(arguments)))

    return [reply]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (text("First, note that", "length"), "hit the length limit"),
        (text("I will now edit it.\n" * 100, "length"), "repeated the same text"),
        (text(f"Like so:\n```json\n{CALL}\n```\nDone."), "inside backticks"),
        (text('I call write(path="a") now.'), "did not make it"),
        (text("", thought=f"<tool_call>{CALL}</tool_call>"), "inside the reasoning"),
        (text(""), "arrived empty"),
        (text("```python\nx = 1\n```"), "changes no file"),
        (text("All done."), "only text"),
    ],
)
def test_the_model_is_told_why_nothing_ran(project, reply, reason):
    project.add("a", steps=[reply, write("a"), finish()])
    project.fleet("run")
    told = project.server.requests[1]["messages"][-1]["content"]
    assert told.startswith("Nothing was run") and reason in told
    assert ways(project, "a") == ["auto", "required", "auto"]


def test_a_reply_that_loops_is_stopped_without_waiting_for_its_end(project):
    endless = text("I will now edit it.\n" * 100, stall=threading.Event())
    project.add("a", steps=[endless, write("a"), finish()])
    project.fleet("run")
    assert "repeated the same text" in project.server.requests[1]["messages"][-1]["content"]
    assert project.landed() == ["a"]


@pytest.mark.parametrize(
    ("said", "loops"),
    [
        ("Well. " + "Again.\n" * 200, True),
        (" ".join(map(str, range(300))) * 4, True),
        (" ".join(map(str, range(300))) * 3, False),
        ("Again.\n" * 100, False),
        ("".join(f"{number}. Check the result.\n" for number in range(500)), False),
        ('<tool_call>{"name": "write", "arguments": {"content": "' + "0, " * 900, False),
        ("So:\n<function=write>\n<parameter=content>\n" + "0\n" * 900, False),
        ('{"thought": "", "name": "write", "arguments": {"content": "' + "0, " * 900, False),
        ("", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_only_a_long_exact_repetition_outside_a_call_is_a_loop(said, loops):
    assert is_looping(said) is loops


def test_each_idle_reply_is_answered_with_a_stricter_way(project):
    project.add("a", steps=talker(write("a"), finish()))
    project.fleet("run")
    assert ways(project, "a")[:3] == ["auto", "required", "json"] and project.landed() == ["a"]
    schema = project.server.requests[2]["response_format"]["json_schema"]["schema"]
    assert {"write", "finish"} < {each["properties"]["name"]["enum"][0] for each in schema["anyOf"]}


def test_a_way_that_a_model_mostly_needs_is_kept_for_later_runs_of_that_model(project):
    project.server.models[0]["owned_by"] = "llamacpp"  # which lets text come before a required call
    project.add("a", steps=talker(write("a"), write("b"), finish()))
    assert "forces a call in every reply" in project.fleet("run")
    assert ways(project, "a") == ["auto", "json", "auto", "json", "json"]
    project.add("b", steps=talker(write("c"), finish()))
    project.fleet("run")
    assert ways(project, "b") == ["json", "json"]
    project.server.models[0]["id"] = "another"
    project.add("c")
    project.fleet("run")
    assert ways(project, "c") == ["auto", "auto"]


def test_a_reply_held_to_json_begins_with_a_thought_which_is_kept_as_its_text(project):
    project.add("a", steps=talker(write("a"), finish()))
    project.fleet("run")
    forced, following = project.server.requests[2:4]
    choices = forced["response_format"]["json_schema"]["schema"]["anyOf"]
    assert {tuple(each["required"]) for each in choices} == {("thought", "name", "arguments")}
    reply, result = following["messages"][-2:]
    assert (reply["content"], result["role"]) == ("Now write.", "tool")
    assert reply["tool_calls"][0]["function"]["name"] == "write"


def test_a_model_that_is_always_held_to_json_is_sent_its_replies_as_it_wrote_them(project):
    project.server.models[0]["owned_by"] = "llamacpp"
    project.add("a", steps=talker(write("a"), write("b"), finish()))
    project.fleet("run")
    project.add("b", steps=talker(write("c", "x"), finish()))
    project.fleet("run")
    assert project.server.requests_of("b")[-1]["messages"][2:] == [
        {"role": "assistant", "content": as_json("write", {"path": "c", "content": "x"})},
        {"role": "user", "content": "The tool answered:\nWrote c."},
    ]


def test_a_reply_held_to_json_cannot_go_on_repeating_a_tool(project):
    def allowed(request):
        choices = request["response_format"]["json_schema"]["schema"]["anyOf"]
        return {each["properties"]["name"]["enum"][0] for each in choices}

    project.server.models[0]["owned_by"] = "llamacpp"
    look, run = call("read", path="."), bash("true")
    project.add("a", steps=talker(write("a"), run, look, look, run, write("b"), finish()))
    project.fleet("run")
    forced = [each for each in project.server.requests if way_of(each) == "json"]
    left_out = [allowed(forced[0]) - allowed(each) for each in forced]
    assert left_out == [*[set()] * 4, {"read"}, {"read", "bash"}, set()]
    assert all(each["tools"] == forced[0]["tools"] for each in forced)


def test_native_calls_become_json_turns_with_the_roles_in_turn():
    image = Image("output:1.png", 1, 1)
    calls = (ToolCall("1", "read", '{"path": "é"}'), ToolCall("2", "finish", "{}"))
    history = [
        Message("user", "Go."),
        Message("assistant", "Look.", calls),
        Message("tool", "", call_id="1", images=(image,)),
        Message("tool", "No.", call_id="2"),
        Message("user", "Hurry."),
        Message("assistant", "Hm."),
    ]
    task, reply, results, idle = as_json_turns(history)
    assert (task, idle) == (history[0], history[-1]) and not reply.calls
    assert reply.text.splitlines() == [
        '{"thought": "Look.", "name": "read", "arguments": {"path": "é"}}',
        '{"thought": "", "name": "finish", "arguments": {}}',
    ]
    said = "The tool answered:\n\n\nThe tool answered:\nNo.\n\nHurry."
    assert results == Message("user", said, images=(image,))


def test_a_model_that_only_ends_with_text_is_not_always_forced(project):
    for name in "abc":
        steps = [write(name), write(f"{name}2"), text("All done."), finish()]
        project.add(name, steps=steps)
    project.fleet("run", "--jobs", "1")
    assert ways(project, "c") == ["auto", "auto", "auto", "required"]


def test_a_way_that_the_server_refuses_is_passed_over(project):
    (talk,) = talker(write("a"), finish())
    refusal = Step(status=400, text="tool_choice is not supported")
    project.add("a", steps=[lambda r: refusal if way_of(r) == "required" else talk(r)])
    project.fleet("run")
    assert ways(project, "a") == ["auto", "required", "json", "auto", "json"]


def test_a_server_that_takes_no_way_of_forcing_still_gets_the_request(project):
    (reply,) = in_order(text("Hm."), text("Hm."), write("a"), finish())
    refusal = Step(status=400, text="Bad request")
    project.server.models[0]["owned_by"] = "llamacpp"
    project.add("a", steps=[lambda r: refusal if way_of(r) == "json" else reply(r)])
    project.fleet("run")
    assert ways(project, "a") == ["auto", "json", "auto", "auto", "auto"]


@pytest.mark.parametrize("config", ["", 'models.default.tool_choice = "required"'])
def test_a_card_that_fails_is_not_advised_what_fleet_has_tried(project, config):
    project.configure(config)
    project.add("a", steps=[text(f"Use `{CALL}`.")])
    project.fleet("run", code=1)
    reason = project.card("a")["reason"]
    assert "inside backticks" in reason and "tool_choice" not in reason
