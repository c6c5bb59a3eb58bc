"""A run with no one at the terminal. The model is scripted."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.support.project import assert_none_left, read_until
from tests.support.scripted_server import Step, bash, finish, write

NASTY = 'a <b> & "c" ]]> \x1b[31m | `d` @e ```"] --> x \uffff'


def test_titles_and_output_stay_text_in_every_report(project):
    project.configure("limits.attempts = 0")
    project.server.scripts[NASTY] = [write("a"), finish()]
    project.fleet(
        "add", NASTY, "--id", "bad", "--verify", r"printf '```\n# </failure> \1\0'; false"
    )
    project.add("child", "--after", "bad")
    project.add("good", "--verify", "true")
    said = project.fleet("run", "--json", "--junit", "out/j.xml", "--summary", "s.md", code=1)
    assert json.loads(said.splitlines()[-1])["failed"] == ["bad"] and "\x1b" not in said

    suite = ElementTree.parse(project.root / "out/j.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite[0].get("name").startswith('bad: a <b> & "c" ]]> \\x1b[31m')
    assert "# </failure> \\x01" in suite[0].find("failure").text

    summary = (project.root / "s.md").read_text()
    tokens = MarkdownIt().enable("table").parse(summary)
    graph, output = (token.content for token in tokens if token.type == "fence")
    assert "c0 --> c1" in graph and all(
        re.fullmatch(r'flowchart LR|  c\d(\["[^"<`]*"\]| --> c\d)', line)
        for line in graph.splitlines()
    )
    assert "# </failure>" in output and sum(token.type == "td_open" for token in tokens) == 12
    inline = {child.type for token in tokens for child in token.children or ()}
    assert inline == {"text", "code_inline"} and "\x1b" not in summary


def test_reports_are_written_when_a_run_cannot_start(project):
    project.configure('verify = "echo broken; false"')
    project.add("a")
    assert "cannot be written" in project.fleet("run", "--junit", ".", code=2)
    project.fleet("run", "--junit", "j.xml", "--summary", "s.md", code=2)
    assert "broken" in ElementTree.parse(project.root / "j.xml").find(".//error").text
    assert "stopped short" in (project.root / "s.md").read_text()


def test_a_dry_run_shows_the_order_and_changes_nothing(project, tmp_path):
    project.configure(f"""permissions.sandbox = "off"\nsetup = "touch '{tmp_path}/ran'\"""")
    project.add("leaf", "--touches", "x")
    project.add("root", "--touches", "x", "--verify", "make test")
    project.add("held", "--after", "root", "--review")
    project.add("last", "--after", "held")
    assert json.loads(project.fleet("run", "--dry-run", "--json")) == {
        "waves": [["root"], ["held", "leaf"]],
        "not_run": ["last"],
    }
    said = project.fleet("run", "--dry-run")
    assert "check: make test" in said and "waits for held (review)" in said
    assert not (tmp_path / "ran").exists() and not project.server.requests
    assert not project.server.trials and not project.git(
        "for-each-ref", "refs/heads/fleet", "refs/fleet"
    )
    assert [event["type"] for event in project.events("root")] == ["card_added"]


@pytest.mark.parametrize(
    "budget",
    [
        "budget.tokens = 200",
        "budget.cost = 0.4\nmodels.default.price = { input = 1000, output = 1000 }",
    ],
)
def test_a_budget_stops_the_run_cleanly_and_the_next_goes_on(project, budget):
    project.configure(f"jobs = 1\n{budget}")
    project.add("a")
    project.add("b")
    assert "stopped at its budget" in project.fleet("run", code=4)
    assert project.statuses() == {"a": "done", "b": "ready"} and len(project.server.requests) == 3
    project.fleet("run")
    assert project.landed() == ["a", "b"] and len(project.server.requests) == 4


def test_a_budget_of_money_needs_prices(project):
    project.configure("budget.cost = 5")
    assert "no price" in project.fleet("run", code=2)


def test_a_budget_of_minutes_stops_a_command_and_keeps_the_work(project, marker):
    project.configure("budget.minutes = 0.02")
    project.add("a", steps=[bash(f"sleep {marker}")])
    last = json.loads(project.fleet("run", "--json", code=4).splitlines()[-1])
    assert last["stopped_by"] == "budget.minutes = 0.02" and project.statuses() == {"a": "ready"}
    assert_none_left(marker)


def test_watch_takes_cards_as_they_come_on_the_base_as_it_then_is(project):
    with project.started("run", "--watch") as runner:
        read_until(runner, "Watching")
        project.add("a")
        read_until(runner, "Watching")
        project.commit({"AGENTS.md": "A new rule."})
        project.add("b", "--draft", steps=[bash("cp AGENTS.md copy"), finish()])
        project.fleet("approve", "b")
        read_until(runner, "b: landed")
        runner.send_signal(signal.SIGINT)
        assert runner.wait() == 130
    assert project.landed() == ["a", "b"] and project.text("copy") == "A new rule."
    assert "A new rule." in project.server.requests[-1]["messages"][0]["content"]


def test_a_command_gets_chosen_events_and_its_failure_harms_nothing(project, caplog):
    project.configure('notify.command = "cat >> ../events; echo no chat; exit 7"')
    project.server.scripts["$(touch pwned)"] = [Step(text="No.", finish_reason="stop")]
    project.fleet("add", "$(touch pwned)", "--id", "bad")
    project.add("good")
    project.fleet("run", code=1)
    failed, ended = map(json.loads, (project.root.parent / "events").read_text().splitlines())
    assert (failed["type"], failed["card"], failed["title"]) == (
        "card_failed",
        "bad",
        "$(touch pwned)",
    )
    assert ended["text"] == "The run has ended: 1 landed, 1 failed, 0 left"
    assert "exited with 7: no chat" in caplog.text and not project.git("status", "-s")


def test_the_example_of_the_python_api(project):
    project.server.scripts = {
        "Write greet.py": [write("greet.py"), finish()],
        "Document greet.py": [write("greet.md"), finish()],
    }
    example = Path(__file__).parents[2] / "examples/api.py"
    said = subprocess.check_output([sys.executable, example], cwd=project.root, text=True)
    assert said.count("landed as") == 2 and "took 2 turns, and is done" in said
