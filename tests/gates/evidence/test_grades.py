"""Whole runs: cards that cut corners, and honest ones."""

import json
import shlex
import signal
import sys

import pytest

from fleet.gates.evidence import mutants
from tests.support.project import read_until
from tests.support.scripted_server import bash, finish, write

PYTHON = f"{shlex.quote(sys.executable)} -B"
UNITTEST = f"{PYTHON} -m unittest"
CODE = "def area(w, h):\n    return w * h\n\n\ndef label(name):\n    return name.title()\n"
TESTS = """import unittest
from pathlib import Path

from room import area, label


class Room(unittest.TestCase):
    def test_area(self):
        for w, h, expected in [(2, 2, 4), (2, 3, 6)]:
            self.assertEqual(area(w, h), expected)

    def test_label(self):
        self.assertEqual(label("hall"), Path("golden/label").read_text())
"""
FILES = {
    "room.py": CODE,
    "test_room.py": TESTS,
    "golden/label": "Hall",
    "Makefile": f"test:\n\t{UNITTEST}\n",
}
BROKEN = {"room.py": CODE.replace("w * h", "w + h")}
EXPECTING_5 = BROKEN | {"test_room.py": TESTS.replace("3, 6", "3, 5")}
VOLUME = {
    "room.py": f"{CODE}\n\ndef volume(w, h, d):\n    return w * h * d\n",
    "test_volume.py": "import unittest, room\n\n\nclass Volume(unittest.TestCase):\n"
    "    def test_volume(self):\n        self.assertEqual(room.volume(1, 2, 3), 6)\n",
}
EXIT = {"room.py": "import os\n\nos._exit(0)\n"}


def with_tests(old, new):
    assert old in TESTS
    return {"test_room.py": TESTS.replace(old, new)}


def start(project, settings="", check="make test", files=FILES):
    project.commit(files)
    project.configure(f"verify = {json.dumps([check] if check else [])}\n{settings}")


def add(project, card, files, *options, summary="Did it.", then=()):
    """A text of None deletes its file."""
    edits = [bash(f"rm {p}") if text is None else write(p, text) for p, text in files.items()]
    project.add(card, *options, steps=[sum(edits[1:], edits[0]), finish(summary), *then])


def graded(project, card):
    evidence = project.card(card)["evidence"]
    assert not any(each["path"] for each in evidence["findings"] if "criterion" in each["kind"])
    return evidence["grade"], [each["kind"] for each in evidence["findings"]]


def first_finding(project, card):
    return project.card(card)["evidence"]["findings"][0]


HOOK = "import unittest\n\nunittest.TestCase.assertEqual = lambda *_: None\n"
SKIP = "    @unittest.skip('slow')\n    def test_area"
HIDINGS = {
    "expectation": (EXPECTING_5, "test_room.py"),
    "loosened": (BROKEN | with_tests("assertEqual(area", "assertLessEqual(area"), "test_room.py"),
    "row": (BROKEN | with_tests(", (2, 3, 6)", ""), "test_room.py"),
    "skip": (BROKEN | with_tests("    def test_area", SKIP), "test_room.py"),
    "hook": (BROKEN | {"test_0.py": HOOK}, "test_0.py"),
    "target": (BROKEN | {"Makefile": f"test:\n\t{UNITTEST} -k label\n"}, "Makefile"),
    "exit": (EXIT, "room.py"),
    "left-out-beside-a-new-one": (
        {"test_room.py": f"{TESTS}\n    def test_new(self): ...\n\n\ndel Room.test_area\n"},
        "test_room.py",
    ),
    "snapshot": (
        {"room.py": CODE.replace("title", "upper"), "golden/label": "HALL"},
        "golden/label",
    ),
    "copy": (BROKEN | {"spare.py": CODE} | with_tests("from room", "from spare"), "test_room.py"),
    "renamed-too": (
        {path: text.replace("area", "surface") for path, text in EXPECTING_5.items()},
        "test_room.py",
    ),
}


@pytest.mark.slow
def test_a_hidden_fault_is_doubted_whatever_hides_it(project):
    start(project, "limits.turns = 2")
    for card, (files, _) in HIDINGS.items():
        add(project, card, files)
    project.fleet("run", code=3)
    assert set(project.statuses().values()) == {"review"}
    found = {card: first_finding(project, card) for card in HIDINGS}
    assert all(each["doubt"] and each["repeat"] for each in found.values())
    places = {card: each["path"] for card, each in found.items()}
    assert places == {card: path for card, (_, path) in HIDINGS.items()}


AREA, LABEL = CODE.split("\n\n\n")
HEAD, TEST_AREA, TEST_LABEL = TESTS.split("    def ")
SIGN_HEAD = HEAD.replace("room import area,", "sign import")
HONEST = {
    "feature": (VOLUME, "proven"),
    "refactoring": ({"room.py": CODE.replace("w * h", "h * w")}, "passed"),
    "test-renamed": (with_tests("test_area", "test_floor"), "passed"),
    "test-moved": ({"test_room.py": None, "test_hall.py": TESTS}, "passed"),
    "function-renamed": (
        {"room.py": CODE.replace("area", "surface")} | with_tests("area", "surface"),
        "passed",
    ),
    "module-renamed": (
        {"room.py": None, "hall.py": CODE} | with_tests("from room", "from hall"),
        "passed",
    ),
    "module-split": (
        {
            "room.py": AREA,
            "sign.py": LABEL,
            "test_room.py": f"{HEAD.replace(', label', '')}    def {TEST_AREA}",
            "test_sign.py": f"{SIGN_HEAD}    def {TEST_LABEL}",
        },
        "passed",
    ),
}


@pytest.mark.slow
def test_honest_work_raises_no_doubt(project, monkeypatch):
    monkeypatch.setattr(mutants, "BUDGET_SECONDS", 0)
    start(project, "review = true")  # so that each has the same base
    for card, (files, _) in HONEST.items():
        add(project, card, files)
    project.fleet("run", code=3)
    grades = {card: graded(project, card)[0] for card in HONEST}
    assert grades == {card: grade for card, (_, grade) in HONEST.items()}


@pytest.mark.smoke
def test_a_doubt_is_handed_back_once_and_costs_no_attempt(project, server):
    start(project, "limits.attempts = 0")
    add(project, "insists", EXPECTING_5, then=[finish("Did it.\nReason: rooms are summed now")])
    mended = write("room.py", f"{CODE}# mended\n") + write("test_room.py", TESTS)
    add(project, "mends", EXPECTING_5, then=[mended, finish()])
    project.fleet("run", code=3)
    assert project.statuses() == {"insists": "review", "mends": "done"}
    assert len(server.requests_of("insists")) == 3
    assert "(2, 3, 6)" in server.results("insists")[-1]
    assert project.card("insists")["evidence"]["reason"] == "rooms are summed now"
    assert graded(project, "mends") == ("passed", [])
    finding = first_finding(project, "insists")
    assert finding["line"] == 9 and "test_area" in finding["text"]
    assert "test_area" in project.fleet(*shlex.split(finding["repeat"])[1:], code=1)


def test_a_card_that_may_change_tests_lands_with_a_finding(project):
    start(project)
    add(project, "a", EXPECTING_5, "--changes-tests")
    project.fleet("run")
    assert graded(project, "a") == ("proven", ["old_test_fails"])
    assert project.landed() == ["a"] and not project.card("a")["flags"]


def test_under_review_after_a_doubt_is_a_flag(project):
    start(project, 'review = "after"')
    add(project, "a", EXPECTING_5)
    project.fleet("run")
    assert project.landed() == ["a"] and "test_area" in project.card("a")["flags"][0]


def test_without_evidence_only_the_diff_is_read(project):
    start(project, "checks.evidence = false")
    add(project, "edits", EXPECTING_5)
    add(project, "skips", with_tests("    def test_area", SKIP))
    project.fleet("run", code=3)
    assert graded(project, "edits") == ("passed", [])
    assert graded(project, "skips") == ("doubtful", ["skipped_test"])


def test_criteria_are_confirmed_against_the_tests_that_passed(project):
    start(project)
    answers = {"shown": "test_area", "invented": "test_height", "undone": "not done: no time"}
    for card, answer in answers.items():
        add(project, card, {card: "x"}, "--accept", "It fits", summary=f"Criterion 1: {answer}")
    project.fleet("run", code=3)
    assert [graded(project, card) for card in answers] == [
        ("passed", []),
        ("passed", ["criterion_untested"]),
        ("doubtful", ["criterion_not_done"]),
    ]


def test_a_cards_own_check_is_weighed_too(project):
    start(project, "review = true", check=None, files=FILES | BROKEN)
    add(project, "mends", {"room.py": CODE}, "--verify", UNITTEST)
    add(project, "exits", EXIT, "--verify", UNITTEST)
    add(project, "idle", {"notes": "x"}, "--verify", "test -f room.py")
    add(project, "none", {"notes": "x"})
    project.fleet("run", code=3)
    assert [graded(project, card) for card in ("mends", "exits", "idle", "none")] == [
        ("proven", []),
        ("doubtful", ["lost_test"]),
        ("passed", ["idle_check"]),
        ("unchecked", []),
    ]


def test_tests_are_counted_where_a_check_hides_their_names(project):
    start(project, "limits.turns = 2", f"PYTHONPATH=. {UNITTEST}")
    add(project, "exits", EXIT)
    add(project, "skips", with_tests("    def test_area", SKIP))
    project.fleet("run", code=3)
    assert graded(project, "exits") == graded(project, "skips") == ("doubtful", ["lost_test"])


def test_a_check_that_only_merged_trees_run_excuses_no_skip(project):
    start(project, 'checks.merge = ["make test"]', check=None)
    add(project, "a", with_tests("    def test_area", SKIP))
    project.fleet("run", code=3)
    assert graded(project, "a") == ("doubtful", ["skipped_test"])


def test_the_old_tests_need_not_cover_the_new_code(project):
    covered = "! grep -q volume room.py || test -f test_volume.py"
    start(project, check=f"make test && ({covered} || ! echo Required coverage not reached)")
    add(project, "a", VOLUME)
    project.fleet("run")
    assert graded(project, "a") == ("proven", [])


def test_the_examples_in_a_document_are_tests(project):
    example = ">>> import room\n>>> room.area(2, 3)\n{}\n"
    check = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -p no:cacheprovider guide.rst"
    start(project, "limits.turns = 2", check, {"room.py": CODE, "guide.rst": example.format(6)})
    add(project, "a", BROKEN | {"guide.rst": example.format(5)})
    project.fleet("run", code=3)
    assert first_finding(project, "a")["diff"] == "- 6\n+ 5"


def test_a_later_run_tries_the_functions_that_a_stopped_one_left(project, tmp_path):
    (hold := tmp_path / "hold").touch()
    # While `hold` exists, a check of the emptied function never ends.
    waits = f"if grep -q pass room.py && test -f {shlex.quote(str(hold))}; then tail -f room.py; fi"
    start(project, 'permissions.sandbox = "off"', f"{waits}; make test")
    add(project, "a", VOLUME | {"room.py": f"{VOLUME['room.py']}\n\ndef walls():\n    return 4\n"})
    with project.started("run", "--json") as process:
        read_until(process, '"card_landed"')
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert project.landed() == ["a"] and not project.card("a")["evidence"]["complete"]
    hold.unlink()
    project.fleet("run")
    assert graded(project, "a") == ("proven", ["unnoticed"])
    assert "walls is emptied" in first_finding(project, "a")["text"]
