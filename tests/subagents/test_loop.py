"""Models that slip. The model is scripted."""

import json

import pytest

from subagents import loop_detection
from tests.support.scripted_server import Step, bash, call, finish, in_order, write


def text(said, finish_reason="stop"):
    return Step(text=said, finish_reason=finish_reason)


def test_calls_written_as_text_are_run_unless_they_were_cut_off(project):
    def hermes(path):
        arguments = {"file_path": path, "content": "x"}
        return f"<tool_call>{json.dumps({'name': 'write', 'arguments': arguments})}</tool_call>"

    qwen = "<function=finish>\n<parameter=summary>\nDone.\n</parameter>\n</function>"
    project.add("a", steps=[text(hermes("cut"), "length"), text(hermes("whole")), text(qwen)])
    project.fleet("run")
    assert project.files() == {"README.md", "whole"} and project.card("a")["summary"] == "Done."


def test_a_call_under_another_harnesss_names_runs_and_is_stored_as_it_should_be(project):
    slip = call("functions.write_file<|channel|>commentary", file_path="n", contents=7)
    project.add("a", steps=[slip, finish()])
    project.fleet("run")
    (sent_back,) = project.server.requests[-1]["messages"][2]["tool_calls"]
    assert project.text("n") == "7" and sent_back["function"]["name"] == "write"


@pytest.mark.parametrize("sandbox", ["", 'permissions.sandbox = "off"'])
def test_an_absolute_path_means_what_it_does_in_a_command(project, sandbox, tmp_path):
    def at_printed_paths(request):
        root, temp = request["messages"][-1]["content"].splitlines()
        return (
            write(f"{root}/src/new")
            + write(f"{temp}/scratch", "kept\n")
            + call("read", path="$TMPDIR/scratch")
            + call("search", pattern="x", path=f"{root}/src")
            + call("read", path=f"{temp}/link")
            + call("read", path=f"{root}/../secret")
            + call("read", path=f"{root}/.git")
            + bash('cat "$TMPDIR/scratch"')
        )

    (secret := tmp_path / "secret").write_text("hidden")
    project.configure(sandbox)
    project.commit({"src/AGENTS.md": "Be brief."})
    look = bash(f'pwd; echo "$TMPDIR"; ln -s \'{secret}\' "$TMPDIR/link"')
    project.add("a", steps=[look, at_printed_paths, finish()])
    project.fleet("run")
    _, wrote, _, read, found, link, above, git, seen = project.server.results("a")
    assert "src/new" in project.files() and "scratch" not in project.files()
    assert "Be brief." in wrote and read.strip() == seen.strip() == "kept" and "src/new" in found
    assert "leads out" in link and "leads out" in above and "out of reach" in git


def test_an_argument_that_a_tool_lacks_is_named(project):
    steps = [
        call("read", path="README.md", encoding="utf-8"),
        call("write", path="README.md", content="more\n", append=True),
        bash("echo ran", description="Say so"),
        call("finish", summary="No luck.", success=False),
        write("a"),
        call("finish", summary="Done.", reason="It works."),
    ]
    project.add("a", steps=steps)
    project.fleet("run")
    read, appended, ran, unfinished, _ = project.server.results("a")
    assert read.startswith("hello") and "Ignored: `encoding`" in read
    assert "does not take `append`. Call it again as write(path, content)" in appended
    assert ran.startswith("ran") and "Ignored: `description`" in ran
    assert "does not take `success`" in unfinished
    assert project.text("README.md") == "hello" and project.card("a")["summary"] == "Done."


def test_search_keeps_to_the_files_of_a_glob(project):
    files = ["a.py", "b.ts", "src/c.py", "src/d.tsx", "src/deep/e.py", "[id]/f.py"]
    project.commit(dict.fromkeys(files, "needle\n"))
    wanted = {
        (".", "*.py"): {"a.py", "src/c.py", "src/deep/e.py", "[id]/f.py"},
        (".", "*.{ts,tsx}"): {"b.ts", "src/d.tsx"},
        (".", "a.py, *.ts"): {"a.py", "b.ts"},
        (".", "src/*.py"): {"src/c.py"},
        (".", "deep/"): {"src/deep/e.py"},
        ("src", "**/*.py"): {"src/c.py", "src/deep/e.py"},
        ("src", "src/deep/*"): {"src/deep/e.py"},
        ("src", "!*.py"): {"src/d.tsx"},
        ("[id]", "*.py"): {"[id]/f.py"},
        (".", "*.go"): set(),
        ("src", "../*"): set(),
    }
    searches = [call("search", pattern="needle", path=path, glob=glob) for path, glob in wanted]
    project.add("a", steps=[sum(searches, Step()), write("x"), finish()])
    project.fleet("run")
    results = project.server.results("a")[:-1]
    assert [{name for name in files if name in each} for each in results] == [*wanted.values()]
    assert results[-2] == "No line matches in *.go." and "cannot be used" in results[-1]


def test_colours_reach_the_model_only_from_a_file_that_it_reads(project):
    coloured = "\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;http://a.test\x1b\\link\x1b]8;;\a\n"
    project.commit({"expected": coloured})
    steps = [bash("cat expected"), call("read", path="expected"), finish(), write("a"), finish()]
    project.add("a", "--verify", "cat expected; test -e a", steps=steps)
    project.fleet("run")
    ran, read, checked, _ = project.server.results("a")
    assert ran.strip() == "red link" and read == coloured and "\nred link\n" in checked


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_goes_back_as_it_came_even_after_a_restart(project, field):
    detail = {"type": "reasoning.encrypted", "data": "abc"}
    thoughts = [{field: " First,\n"}, {field: "ask. ", "reasoning_details": [detail]}]
    project.add(
        "a", steps=[Step(call("ask", question="?").calls, deltas=thoughts), write("a"), finish()]
    )
    project.fleet("run", code=3)
    project.fleet("answer", "a", "Yes")
    project.fleet("run")
    thinking, plain = project.server.requests[-1]["messages"][2::2]
    assert (thinking[field], thinking["reasoning_details"]) == (" First,\nask. ", [detail])
    assert field not in plain


@pytest.mark.parametrize(
    "steps",
    [
        [call("read", path="README.md")],
        [bash("echo failed in $RANDOM.5s; false")],
        [call("read", path=f"missing{n}") for n in range(40)],
        [write("a", "1"), write("a", "2")] * 20,
        [call("search", pattern=f"p{n}") for n in range(5)] * 8,
    ],
    ids=["one action", "timings differ", "one error", "back and forth", "a circle"],
)
def test_a_stuck_agent_gets_one_nudge_and_is_then_stopped(project, steps):
    project.add("a", steps=steps)
    project.fleet("run", code=1)
    assert "stuck" in project.card("a")["reason"] and len(project.server.requests) <= 25
    assert sum(loop_detection.NUDGE in result for result in project.server.results("a")) == 1


def test_a_nudge_that_helps_and_a_retry_let_the_card_go_on(project):
    again = call("read", path="README.md")
    project.add("a", steps=in_order(*[again] * 10, write("a"), finish()))
    project.fleet("run", code=1)
    project.fleet("retry", "a")
    project.fleet("run")
    assert project.landed() == ["a"]


def test_new_edits_between_one_failing_test_are_no_rut():
    turns = [turn for n in range(30) for turn in (f"edit {n}", "the test fails")]
    assert {loop_detection.judge(turns[:n]) for n in range(len(turns))} == {
        loop_detection.Verdict.GO_ON
    }


def test_a_repeated_turn_loosens_a_temperature_of_zero_for_the_next(project):
    project.configure("models.default.temperature = 0")
    project.add("a", steps=[write("a"), write("a"), write("a"), write("b"), finish()])
    project.fleet("run")
    assert [each["temperature"] for each in project.server.requests] == [0, 0, 0, 0.8, 0]
