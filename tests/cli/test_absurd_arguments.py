"""Absurd arguments get a clear error and exit code 2, and change nothing."""

import subprocess

import pytest

from fleet.cli.arguments import MAX_BODY_BYTES
from tests.support.project import FLEET

NOT_UTF8 = "caf\udce9"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["gc", "--older-than", "nan"], "not a number"),
        (["gc", "--older-than", "inf"], "range"),
        (["gc", "--older-than", "-1"], "range"),
        (["run", "--jobs", "9" * 5000], "from 1 up"),
        (["add", "x", "--priority", "9" * 5000], "not a valid"),
        (["add", "x", "--best-of", "-1"], "from 1 to"),
        (["serve", "--port", "0", "--print"], "range"),
        (["say", "a", NOT_UTF8], "not UTF-8"),
        (["say", "a", "x\0"], "NUL"),
        (["add", "x", "--after", NOT_UTF8], "not UTF-8"),
        (["edit", "a", "--id", NOT_UTF8], "not UTF-8"),
        (["mcp", "call", NOT_UTF8], "not UTF-8"),
        (["add", "x", "--body-file", "."], "Is a directory"),
        (["add", "x", "--body-file", "loop"], "Cannot read loop"),
        (["edit", "a", "--body-file", "/dev/zero"], "larger than 4 MB"),
        (["mcp", "workspace", "loop"], "not a folder"),
        (["mcp", "serve", "loop"], "not in a git checkout"),
        (["run", "--junit", "."], "cannot be written"),
        (["run", "--junit", "README.md/report"], "README.md"),
        (["run", "--junit", "x" * 5000], "too long"),
        (["run", "--junit", "loop"], "leads nowhere"),
        (["run", "--summary", "dangling"], "leads nowhere"),
        (["run", "--junit", "out", "--summary", "./out"], "same file"),
    ],
)
def test_an_absurd_argument_is_refused(project, args, message):
    project.add("a")
    (project.root / "loop").symlink_to("loop")
    (project.root / "dangling").symlink_to("absent/report")
    assert message in project.fleet(*args, code=2)
    assert project.statuses() == {"a": "ready"}


def test_a_body_on_standard_input_has_a_limit(project):
    body = b"x" * (MAX_BODY_BYTES + 1)
    assert "larger than 4 MB" in project.fleet("add", "x", "--body-file", "-", code=2, stdin=body)


def test_closed_standard_streams_count_as_empty(project):
    command = ["sh", "-c", '"$@" <&- >&-', "sh", *FLEET, "add", "x", "--body-file", "-"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    assert project.card("x")["body"] == ""
