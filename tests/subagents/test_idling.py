"""Replies that call no tool: what the model is told, and when the agent gives up."""

import json

import pytest

from subagents.agent import Finished
from subagents.repetition import is_looping
from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_server import Step, finish, text, write

CALL = json.dumps({"name": "write", "arguments": {"path": "a", "content": "x"}})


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
def test_the_model_is_told_why_nothing_ran(agent, reply, reason):
    agent.run(model := ScriptedModel(reply, write("a"), finish()))
    told = model.requests[1].messages[-1].text
    assert told.startswith("Nothing was run") and reason in told
    assert [request.idle_replies for request in model.requests] == [0, 1, 0]


def test_after_three_such_replies_the_agent_gives_up_and_says_why(agent):
    outcome = agent.run(model := ScriptedModel(text(f"Use `{CALL}`.")))
    assert "without calling a tool" in outcome.reason and "inside backticks" in outcome.reason
    assert len(model.requests) == 3 and "tool_choice" not in outcome.reason


def test_long_thoughts_are_not_taken_for_idling(agent):
    talk, cut = text("So."), Step(thought="Let me see.", finish_reason="length")
    assert agent.run(ScriptedModel(talk, cut, talk, cut, finish())) == Finished("Did it.")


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
