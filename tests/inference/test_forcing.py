"""How a call is forced from a model that has replied without one. The model is scripted."""

import json
import threading

from board.messages import Image, Message, ToolCall
from subagents.agent import Finished
from subagents.inference.apis.json_replies import as_json_turns
from tests.support.scripted_server import Step, bash, call, finish, in_order, text, write


def way_of(request):
    return "json" if "response_format" in request else request["tool_choice"]


def ways(server, title):
    return list(map(way_of, server.requests_of(title)))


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


def test_a_reply_that_loops_is_stopped_without_waiting_for_its_end(agent, server):
    endless = text("I will now edit it.\n" * 100, stall=threading.Event())
    server.scripts["a"] = [endless, write("a"), finish()]
    assert agent.run() == Finished("Did it.")
    assert "repeated the same text" in server.requests[1]["messages"][-1]["content"]
    assert ways(server, "a") == ["auto", "required", "auto"]


def test_each_idle_reply_is_answered_with_a_stricter_way(agent, server):
    server.scripts["a"] = talker(write("a"), finish())
    agent.run()
    assert ways(server, "a")[:3] == ["auto", "required", "json"] and "a" in agent.workspace.files
    schema = server.requests[2]["response_format"]["json_schema"]["schema"]
    assert {"write", "finish"} < {each["properties"]["name"]["enum"][0] for each in schema["anyOf"]}


def test_a_way_that_a_model_mostly_needs_is_kept_for_later_runs_of_that_model(agent, server):
    server.models[0]["owned_by"] = "llamacpp"  # which lets text come before a required call
    server.scripts["a"] = talker(write("a"), write("b"), finish())
    agent.run()
    assert "forces a call in every reply" in agent.notices
    assert ways(server, "a") == ["auto", "json", "auto", "json", "json"]
    server.scripts["b"] = talker(write("c"), finish())
    agent.run(card="b")
    assert ways(server, "b") == ["json", "json"]
    server.models[0]["id"] = "another"
    server.scripts["c"] = [write("c"), finish()]
    agent.run(card="c")
    assert ways(server, "c") == ["auto", "auto"]


def test_a_reply_held_to_json_begins_with_a_thought_which_is_kept_as_its_text(agent, server):
    server.scripts["a"] = talker(write("a"), finish())
    agent.run()
    forced, following = server.requests[2:4]
    choices = forced["response_format"]["json_schema"]["schema"]["anyOf"]
    assert {tuple(each["required"]) for each in choices} == {("thought", "name", "arguments")}
    reply, result = following["messages"][-2:]
    assert (reply["content"], result["role"]) == ("Now write.", "tool")
    assert reply["tool_calls"][0]["function"]["name"] == "write"


def test_a_model_that_is_always_held_to_json_is_sent_its_replies_as_it_wrote_them(agent, server):
    server.models[0]["owned_by"] = "llamacpp"
    server.scripts["a"] = talker(write("a"), write("b"), finish())
    agent.run()
    server.scripts["b"] = talker(write("c", "x"), finish())
    agent.run(card="b")
    assert server.requests_of("b")[-1]["messages"][2:] == [
        {"role": "assistant", "content": as_json("write", {"path": "c", "content": "x"})},
        {"role": "user", "content": "The tool answered:\nWrote c."},
    ]


def test_a_reply_held_to_json_cannot_go_on_repeating_a_tool(agent, server):
    def allowed(request):
        choices = request["response_format"]["json_schema"]["schema"]["anyOf"]
        return {each["properties"]["name"]["enum"][0] for each in choices}

    server.models[0]["owned_by"] = "llamacpp"
    look, run = call("read", path="."), bash("true")
    server.scripts["a"] = talker(write("a"), run, look, look, run, write("b"), finish())
    agent.run()
    forced = [each for each in server.requests if way_of(each) == "json"]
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


def test_a_model_that_only_ends_with_text_is_not_always_forced(agent, server):
    for name in "abc":
        server.scripts[name] = [write(name), write(f"{name}2"), text("All done."), finish()]
    agent.run_in_turn("abc")
    assert ways(server, "c") == ["auto", "auto", "auto", "required"]


def test_a_way_that_the_server_refuses_is_passed_over(agent, server):
    (talk,) = talker(write("a"), finish())
    refusal = Step(status=400, text="tool_choice is not supported")
    server.scripts["a"] = [lambda r: refusal if way_of(r) == "required" else talk(r)]
    agent.run()
    assert ways(server, "a") == ["auto", "required", "json", "auto", "json"]


def test_a_server_that_takes_no_way_of_forcing_still_gets_the_request(agent, server):
    (reply,) = in_order(text("Hm."), text("Hm."), write("a"), finish())
    refusal = Step(status=400, text="Bad request")
    server.models[0]["owned_by"] = "llamacpp"
    server.scripts["a"] = [lambda r: refusal if way_of(r) == "json" else reply(r)]
    agent.run()
    assert ways(server, "a") == ["auto", "json", "auto", "auto", "auto"]


def test_a_model_that_the_config_forces_is_forced_from_the_start(agent, server):
    agent.configure('models.default.tool_choice = "required"')
    server.scripts["a"] = [text("Hm.")]
    assert "tool_choice" not in agent.run().reason
    assert ways(server, "a")[0] == "required"


def test_a_real_run_lands_the_work_of_a_model_that_has_to_be_forced(project):
    project.server.models[0]["owned_by"] = "llamacpp"
    project.add("a", steps=talker(write("a"), write("b"), finish()))
    assert "forces a call in every reply" in project.fleet("run")
    assert project.landed() == ["a"]
