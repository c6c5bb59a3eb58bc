"""The agent loop, with calls that are right, nearly right and wrong. The model is scripted."""

import json
from dataclasses import replace

import pytest

from board.events import ToolResult
from subagents.agent import Asked, Finished
from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_server import Step, bash, call, finish, text, write


def test_each_turn_that_changes_files_is_checkpointed(agent):
    steps = write("a", "1"), call("read", path="a"), write("a", "2") + write("b"), finish("Both.")
    assert agent.run(ScriptedModel(*steps)) == Finished("Both.")
    assert [files["a"] for files in agent.workspace.checkpoints] == ["1", "2"]
    commits = [event.commit for event in agent.events(ToolResult)]
    assert commits == ["checkpoint-1", None, None, "checkpoint-2"]


def test_a_question_stops_the_agent_and_the_answer_is_its_result(agent):
    model = ScriptedModel(call("ask", question="Which?") + write("early"), finish())
    assert agent.run(model) == Asked("Which?")
    agent.answer("The blue one")
    agent.run(model)
    answer, skipped = model.results
    assert answer == "The blue one" and skipped.startswith("Not run")
    assert "early" not in agent.workspace.files


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (Step([("write", '{"path": "a", ')]), "not valid JSON"),
        (Step([("write", r'{"path": "a", "content": "\ud800"}')]), "not valid JSON"),
        (Step([("write", "[1]")]), "write(path, content)"),
        (call("write", path="a"), "'content' is a required"),
        (call("reed", path="a"), "Did you mean 'read'"),
        (replace(write("half"), finish_reason="length"), "length limit"),
        (bash("false") + finish(), "earlier call failed"),
        (
            call("write", path="README.md", content="more\n", append=True),
            "does not take `append`. Call it again as write(path, content)",
        ),
        (call("finish", summary="No luck.", success=False), "does not take `success`"),
    ],
)
def test_a_bad_call_changes_nothing_and_its_error_says_what_to_do(agent, step, said):
    assert agent.run(model := ScriptedModel(step, finish("Done."))) == Finished("Done.")
    assert said in model.results[-1] and not agent.workspace.checkpoints


def test_a_harmless_argument_that_a_tool_lacks_is_ignored_and_named(agent):
    agent.workspace.commands["echo ran"] = "ran"
    model = ScriptedModel(
        call("read", path="README.md", encoding="utf-8"),
        bash("echo ran", description="Say so"),
        call("finish", summary="Done.", reason="It works."),
    )
    assert agent.run(model) == Finished("Done.")
    read, ran = model.results
    assert read.startswith("hello") and "Ignored: `encoding`" in read
    assert ran.startswith("ran") and "Ignored: `description`" in ran


def test_calls_written_as_text_are_run_unless_they_were_cut_off(agent):
    def hermes(path):
        arguments = {"file_path": path, "content": "x"}
        return f"<tool_call>{json.dumps({'name': 'write', 'arguments': arguments})}</tool_call>"

    qwen = "<function=finish>\n<parameter=summary>\nDone.\n</parameter>\n</function>"
    model = ScriptedModel(text(hermes("cut"), "length"), text(hermes("whole")), text(qwen))
    assert agent.run(model) == Finished("Done.")
    assert agent.workspace.files.keys() == {"README.md", "whole"}


def test_a_call_under_another_agents_names_runs_and_is_stored_as_it_should_be(agent):
    odd = call("functions.write_file<|channel|>commentary", file_path="n", contents=7)
    agent.run(model := ScriptedModel(odd, finish()))
    (sent_back,) = model.requests[-1].messages[1].calls
    assert agent.workspace.files["n"] == "7" and sent_back.name == "write"
