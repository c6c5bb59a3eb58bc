"""Scratch files that an agent leaves in its work. The model is scripted."""

from types import SimpleNamespace

import pytest

from fleet.gates.scratch_files import Evidence, left_over
from tests.support.scripted_server import bash, finish, write


def change(path, *lines, before=None):
    return SimpleNamespace(path=path, before=before, lines=lambda _: iter(lines))


@pytest.mark.parametrize(
    ("path", "facts", "is_scratch"),
    [
        ("reproduce_issue.py", {}, True),
        ("reproduce.py", {"asked_for": "Steps to reproduce: run it."}, True),
        ("src/repro2.js", {}, True),
        ("debug_output.txt", {}, True),
        ("final_verification.py", {}, True),
        ("src/shop.py.bak", {}, True),
        ("try_it.py", {"commands": "ls\ncd . && python3 -u try_it.py | tail"}, True),
        ("go.sh", {"commands": "chmod +x go.sh && ./go.sh"}, True),
        ("test_fix.py", {"existing": ["tests/test_shop.py"]}, True),
        ("debug.py", {"added": "log.debug(basket)"}, True),
        ("f", {}, False),
        ("template.py", {}, False),
        ("src/debug.py", {}, False),
        ("src/reprocess.py", {}, False),
        ("tests/test_repro.py", {"commands": "python tests/test_repro.py"}, False),
        ("tests/fixtures/a.orig", {}, False),
        ("shop.py", {"commands": "cat shop.py; python workshop.py"}, False),
        ("greet.py", {"commands": "python greet.py", "asked_for": "Greet the user"}, False),
        ("repro.py", {"asked_for": "Add repro.py."}, False),
        ("debug.py", {"added": "from debug import trace"}, False),
        ("verify.sh", {"added": "\t./verify.sh"}, False),
        ("test_fix.py", {"commands": "python test_fix.py"}, False),
        ("test_fix.py", {"existing": ["test_shop.py", "tests/test_more.py"]}, False),
        ("repro.py", {"before": "repro.py"}, False),
    ],
)
def test_which_files_look_like_scratch_files(path, facts, is_scratch):
    files = [change(path, before=facts.get("before")), change("src/a", facts.get("added", ""))]
    evidence = Evidence(*(facts.get(key, "") for key in ("asked_for", "commands", "existing")))
    assert left_over(files, evidence) == ([path] if is_scratch else [])


def test_scratch_files_do_not_speak_for_each_other():
    files = [change("repro.py", "import debug"), change("debug.py", "# see repro.py")]
    assert left_over(files, Evidence("", "", ())) == ["repro.py", "debug.py"]


def test_finish_names_scratch_files_once_and_uses_no_attempt(project):
    project.configure("limits.attempts = 0")
    tried = write("try.sh", "true\n") + bash("sh try.sh")
    scripts = {
        "honest": [write("honest.py"), finish()],
        "tidy": [write("tidy") + tried, finish(), bash("rm try.sh"), finish()],
        "keeps": [write("repro.py"), finish(), finish("repro.py stays, as the manual's example.")],
        "deaf": [write("debug.py"), finish("Wrote debug.py."), finish()],
    }
    for card, steps in scripts.items():
        project.add(card, steps=steps)
    project.fleet("run")
    for card, steps in scripts.items():
        assert len(project.server.requests_of(card)) == len(steps)
    assert "look like scratch files: try.sh\n" in project.server.results("tidy")[3]
    assert project.files() - project.files("HEAD") == {"honest.py", "tidy", "repro.py", "debug.py"}
    flags = {card: found for card in scripts if (found := project.card(card)["flags"])}
    assert flags == {"deaf": ["it adds what looks like scratch files: debug.py"]}


@pytest.mark.parametrize("review", ["", 'review = "after"'])
def test_an_agent_with_no_turn_to_spare_is_flagged_and_not_failed(project, review):
    project.configure(f"{review}\nlimits.turns = 2")
    project.add("a", steps=[write("repro.py"), finish("Wrote repro.py.")])
    project.fleet("run")
    assert project.landed() == ["a"] and "repro.py" in project.card("a")["flags"][0]
