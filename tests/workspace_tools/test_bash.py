"""The habits that models bring to `bash`, called through the hub."""

import json
import sys

import pytest

from mcp_servers.workspace.commands import seconds_meant
from subagents.repair import repair
from tests.support.scripted_server import bash, finish, write
from tests.support.tool_calls import tools_in

SCHEMA = {"properties": {"command": {"type": "string"}, "timeout": {"type": "integer"}}}
TESTS = "sh -c 'echo 1 failed; exit 3'"
FLOOD = f"{sys.executable} -c 'while True: print(1)'"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project/my sub").mkdir(parents=True)
    return tmp_path / "project"


async def run(folder, command, **arguments):
    async with tools_in(folder) as call:
        return await call("bash", command=command, **arguments)


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        ({"timeout": 30}, 30),
        ({"timeout": 1500}, 1500),
        ({"timeout": 3600}, 1800),
        ({"timeout": 5000}, 5),
        ({"timeout": 120_000}, 120),
        ({"timeout": 10**400}, 1800),
        ({"timeout": 0}, 120),
        ({"timeout_seconds": "45"}, 45),
        ({"timeout_ms": 1500}, 2),
        ({"timeout_ms": 600_000}, 600),
    ],
)
def test_a_timeout_is_read_as_it_was_meant(given, seconds):
    assert (
        seconds_meant(json.loads(repair(json.dumps(given), SCHEMA, "bash"))["timeout"]) == seconds
    )


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("db__query", {"command": "ls", "cwd": "src"}),
        ("bash", {"command": "ls", "cwd": ["a", "b"]}),
        ("bash", {"command": "ls", "timeout": 5, "timeout_ms": 9000}),
        ("bash", {"command": "ls", "timeout_ms": "soon"}),
    ],
)
def test_what_would_need_a_guess_is_not_converted(tool, given):
    assert json.loads(repair(json.dumps(given), SCHEMA, tool)) == given


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({"cwd": "my sub"}, "my sub"),
        ({"workdir": "./my sub/", "timeout_seconds": 60}, "my sub"),
        ({"working_directory": "."}, "project"),
        ({"cwd": None}, "project"),
        ({"cwd": "$TMPDIR/.."}, "private"),
    ],
)
async def test_a_command_runs_in_its_working_folder(folder, given, name):
    assert (await run(folder, 'basename "$PWD"', **given)).text == name


@pytest.mark.parametrize("start", ["", "true; ", "true\n", "false || ", "true & ", "true | "])
async def test_nothing_runs_if_the_working_folder_is_missing(folder, start):
    result = await run(folder, f"{start}touch ran", cwd="gone; touch ran")
    assert result.is_error and not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("command", "codes", "exit_code"),
    [
        (f"{TESTS} 2>&1 | tail -5", "3 | 0", 3),
        (f"{TESTS} | head -50", "3 | 0", 3),
        (f"cd . && {TESTS} | grep failed | tail -1", "3 | 0 | 0", 3),
        (f"{TESTS} >/dev/null | tail  # quietly", "3 | 0", 3),
        (f"{TESTS} | grep passed", "3 | 1", 1),
        ("echo 1 passed | grep failed", "0 | 1", 1),
        (f"cat <<'END' | sh | tail\n{TESTS}\nEND", "0 | 3 | 0", 3),
        (f"{TESTS} | tail && echo Passed", "3 | 0", None),
        (f"{TESTS} | tail; yes | head -1", "3 | 0", None),
    ],
)
async def test_a_pipe_hides_no_failure(folder, command, codes, exit_code):
    result = await run(folder, command)
    assert f"exited with {codes}" in result.text and "succeeded" not in result.text
    assert result.is_error == bool(exit_code)
    assert result.text.endswith(f"[exit code {exit_code}]") == bool(exit_code)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("yes | head -1", "y"),
        ("yes | cat | head -1 && echo next", "y\nnext"),
        ("set -eu; if yes | grep -q y; then echo found; fi", "found"),
        ("echo a | cat; false; echo $?", "a\n1"),
        ("true kept && echo $_ | cat", "kept"),
        ("echo $LINENO $0 $# | cat", "1 bash 0"),
        ("set -x; : 'a | b'", "+ : 'a | b'"),
        ("echo a | cat; exec echo b", "a\nb"),
        ("ls -A $TMPDIR | cat", "[It succeeded, with no output.]"),
    ],
)
async def test_a_line_with_a_pipe_does_what_it_does_in_a_shell(folder, command, output):
    result = await run(folder, command)
    assert (result.text, result.is_error) == (output, False)
    assert not list(folder.with_name("private").rglob(".pipelines*"))


async def test_a_program_that_reports_a_closed_pipe_has_not_failed(folder):
    result = await run(folder, f"{FLOOD} | head -1")
    assert not result.is_error and "result is unknown" in result.text


def test_a_piped_failure_stops_a_finish_in_the_same_reply(project):
    project.add("a", steps=[write("a") + bash(f"{TESTS} | tail") + finish(), finish()])
    project.fleet("run")
    _, ran, unfinished = project.server.results("a")
    assert "exit code 3" in ran and "Not finished" in unfinished
