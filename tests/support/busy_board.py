"""Fixtures of a board with a card in most states, for the terminal's tests and the browser's."""

import contextlib
import shutil

import pytest

from tests.support.project import Scratch, isolate
from tests.support.scripted_server import ScriptedServer, Step, bash, call, finish, write

PARSER = '''def parse(line: str) -> tuple[str, str]:
    """Split a header at its first colon."""
    name, _, value = line.partition(":")
    return name.lower(), value.strip()
'''


@pytest.fixture
def busy(project, _busy_original):
    """A board with a card in most states, brought there by a run with a scripted model."""
    shutil.rmtree(project.root)
    shutil.copytree(_busy_original.root, project.root)
    for title, steps in _busy_original.server.scripts.items():
        project.server.scripts[title] = list(steps)
    return project


@pytest.fixture(scope="session")
def _busy_original(tmp_path_factory):
    folder, server = tmp_path_factory.mktemp("busy"), ScriptedServer()
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        stack.callback(server.stop)
        isolate(folder, patch)
        patch.setenv("FLEET_BASE_URL", server.url)
        project = make_busy(Scratch(folder / "project", server).create())
    assert not server.errors
    return project


def make_busy(project):
    project.configure('jobs = 1\nlimits.attempts = 1\npermissions.ask = "bash(curl *)"')
    plan = Step(
        call("read", path="README.md").calls, text="I will **split** on `:`, as `List<int>` does."
    )
    mend = [write("parse.py", PARSER + "# mended\n"), finish()]
    cards = {
        "config": (
            "Read the settings file",
            ["--verify", "true"],
            [write("config.py"), finish("Reads it.")],
        ),
        "parse": (
            "Parse the new header",
            ["--after", "config", "--review", "--verify", "test -f parse.py"],
            [
                plan,
                bash("cat absent"),
                write("parse.py", PARSER),
                write("README.md", "hi\n"),
                finish("Splits."),
                *mend,
            ],
        ),
        "colour": (
            "Pick a colour",
            [],
            [call("ask", question="Red or blue?"), write("c"), finish()],
        ),
        "fetch": ("Fetch the 日本語 samples", [], [bash("curl --version"), write("f"), finish()]),
        "flaky": (
            "Mend the flaky test",
            ["--verify", "echo 2 failed; false"],
            [write("t"), finish()],
        ),
        "docs": ("Document the header and its fields", ["--after", "parse"], None),
        "release": ("Cut a release", ["--after", "docs", "--after", "colour"], None),
        "idea": ("Cache the results", ["--draft"], None),
        "dropped": ("Rewrite it all", ["--draft"], None),
    }
    for card_id, (title, options, steps) in cards.items():
        project.server.scripts[title] = steps or [write(card_id), finish()]
        project.fleet("add", title, "--id", card_id, *options)
    project.fleet("cancel", "dropped")
    project.fleet("run", code=1)
    project.add("later")
    return project
