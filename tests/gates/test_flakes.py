"""A failure is repeated before it blames anything."""

import json

import pytest

from fleet.gates.flakes import Repeats, confirmed
from fleet.test_results.cases import Case, CaseState, CheckResult, by_id
from fleet.test_results.running import ALL
from tests.support.scripted_server import bash, finish, write

QUICK, SLOW = 1, 100


def outcome(failed, names, seconds):
    """`failed` has a letter for each test that fails. ! fails with no report, and ? times out."""
    if failed in ("!", "?"):
        return CheckResult(1 if failed == "!" else None, "", seconds=seconds)
    states = ((name, CaseState.FAILED if name in failed else CaseState.PASSED) for name in names)
    cases = by_id(Case("pytest", "", name, state) for name, state in states)
    return CheckResult(int(bool(failed)), "", cases=cases, seconds=seconds)


@pytest.mark.parametrize(
    ("whole", "alone", "seconds", "known", "retries", "ok", "flaky"),
    [
        pytest.param([""], [], SLOW, "", None, True, "", id="a pass"),
        pytest.param(["a"], ["a"] * 3, SLOW, "", None, False, "", id="real: one slow run"),
        pytest.param(["ab"], ["a"] * 3, SLOW, "", None, False, "", id="real beside a flake"),
        pytest.param(["a", ""], ["a", ""], SLOW, "", None, True, "a", id="a flake"),
        pytest.param(["a", "a"], [""], SLOW, "", None, False, "", id="it fails among others"),
        pytest.param(["a", "a", ""], ["", ""], SLOW, "a", None, True, "a", id="a known flake"),
        pytest.param(["a", "b", ""], ["", ""], SLOW, "", None, True, "ab", id="two flakes"),
        pytest.param(["!", "!"], [], SLOW, "", None, False, "", id="a slow command"),
        pytest.param(["!"] * 4, [], QUICK, "", None, False, "", id="a quick command"),
        pytest.param(["!", "!", ""], [], QUICK, "", None, True, ["`x`"], id="a flaky command"),
        pytest.param(["?"], [], QUICK, "", None, False, "", id="a time-out"),
        pytest.param(["a"], [], QUICK, "a", 0, False, "", id="no retries"),
    ],
)
async def test_which_runs_a_failure_takes(whole, alone, seconds, known, retries, ok, flaky):
    whole, alone = list(whole), list(alone)

    async def run(selected):
        if selected.cases:
            return outcome(alone.pop(0), [case.name for case in selected.cases], QUICK)
        return outcome(whole.pop(0), "abc", seconds)

    repeats = Repeats("x", run, set(known), retries)
    assert ((await repeats.result(await run(ALL))).ok, repeats.flaky) == (ok, set(flaky))
    assert (whole, alone) == ([], [])


@pytest.mark.parametrize(
    ("first", "later", "failed"),
    [("", [], ""), ("ab", ["a"], "a"), ("a", ["", ""], ""), ("a", ["", "a"], "a"), ("!", [""], "")],
)
async def test_a_failure_on_a_crossed_tree_counts_if_it_is_seen_twice(first, later, failed):
    later = list(later)

    async def run(cases):
        return outcome(later.pop(0), [case.name for case in cases] or "abc", QUICK)

    result = await confirmed(outcome(first, "abc", QUICK), run)
    assert ("".join(result.failed), result.ok, later) == (failed, not failed, [])


# Each workspace has a new $TMPDIR, so this fails once in each: on the base, for a card, and merged.
FLAKY = """
import os, pathlib, unittest

class Clock(unittest.TestCase):
    def test_ticks(self):
        mark = pathlib.Path(os.environ["TMPDIR"], "warm")
        was_warm = mark.exists()
        mark.touch()
        self.assertTrue(was_warm or not os.path.exists("WHEN"))
"""


@pytest.mark.smoke
def test_a_flake_blames_no_one_and_is_named(project):
    project.commit({"test_clock.py": FLAKY.replace("WHEN", "README.md")})
    project.configure('verify = "python3 -B -m unittest"')
    project.add("a")
    name = "test_clock.py::Clock::test_ticks"
    assert f"Flaky, and blamed on no card: {name}" in project.fleet("run")
    card = project.card("a")
    assert (card["status"], card["attempts"], card["evidence"]["findings"]) == ("done", 0, [])
    assert json.loads(project.fleet("status", "--json"))["flaky"] == [name]
    assert f"{name} (3 times)" in project.fleet("stats")


def test_a_flake_that_comes_with_a_card_is_a_finding_on_it(project):
    project.commit({"test_clock.py": FLAKY.replace("WHEN", "a.txt")})
    project.configure('verify = "python3 -B -m unittest"')
    project.add("a")
    project.fleet("run")
    (finding,) = project.card("a")["evidence"]["findings"]
    assert (finding["kind"], finding["doubt"]) == ("new_flake", False)


def test_a_check_that_records_what_it_lacks_is_no_flake(project):
    records = "test -e snapshot || { touch snapshot; false; }"
    project.configure("limits.attempts = 0")
    project.add("a", "--verify", records)
    project.fleet("run", code=1)
    assert json.loads(project.fleet("status", "--json"))["flaky"] == []


def test_an_agent_is_shown_the_failed_tests_before_the_log(project):
    noisy = "import unittest\nclass A(unittest.TestCase):\n  def test_a(self):\n"
    noisy += "    print('noise\\n' * 9000); self.fail('too small')\n"
    steps = [write("test_a.py", noisy), finish(), bash(": > test_a.py"), finish()]
    project.add(
        "a", "--verify", "python3 -B -m unittest test_a || ! test -s test_a.py", steps=steps
    )
    project.fleet("run")
    told = project.events("a", "feedback")[0]["text"]
    assert (
        told.index("FAILED test_a.py::A::test_a") < told.index("too small") < told.index("Its log")
    )
    assert len(told) < 6000
