"""Each real framework reports its tests, with no change to its command."""

import tomllib
from pathlib import Path

import pytest

from fleet.test_results import running
from fleet.test_results.cases import Case, CaseState, CheckResult, failed_first
from fleet.test_results.running import Selected, can_select

SAMPLES = tomllib.loads(Path(__file__).with_name("samples.toml").read_text())
INSTALLED = ("pytest", "unittest")
NEEDS_TOOLS = [pytest.mark.frameworks, pytest.mark.needs_variable("FLEET_TEST_FRAMEWORKS")]
PASSES = "def test_passes():\n    pass\n"
JUNIT = (
    '<testsuite><testcase classname="A" name="b"/><testcase classname="A" name="b"/></testsuite>'
)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in INSTALLED else NEEDS_TOOLS) for name in SAMPLES]
)
def test_a_framework_gives_each_outcome_and_can_run_the_failed_tests_alone(check, name):
    sample = SAMPLES[name]
    result = check(sample["command"], sample["files"])
    found = {state: list(result.having(state)) for state in CaseState}
    assert found == {state: sample[state] for state in CaseState}, result.output
    assert ("no carry" in failed_first(result, str)) != sample.get("has_no_message", False)
    assert ".fleet-" not in result.output
    assert "=== RUN" not in result.output

    failed = list(result.failed.values())
    assert can_select(failed) == sample.get("selects", False)
    if can_select(failed):
        alone = check(sample["command"], selected=Selected(failed))
        assert (list(alone.failed), list(alone.passed)) == (sample["failed"], [])


@pytest.mark.slow
def test_every_pytest_of_a_command_counts_but_not_one_that_a_test_starts(check):
    starts = "import os\n\ndef test_starts():\n    os.system('pytest inner.py')\n"
    files = {"a.py": starts, "b.py": PASSES, "inner.py": "def test_inner():\n    assert 0\n"}
    result = check("pytest a.py && pytest b.py | tail -1", files)
    assert sorted(result.cases) == ["a.py::test_starts", "b.py::test_passes"]


@pytest.mark.slow
def test_a_file_that_cannot_be_loaded_is_one_failure_and_the_rest_can_go_on(check):
    files = {"test_a.py": "import missing\n", "test_b.py": PASSES}
    result = check("PYTHONPATH=. pytest", files, Selected(keeps_going=True))
    assert (list(result.failed), list(result.passed)) == (["test_a.py"], ["test_b.py::test_passes"])


def test_unittest_names_a_file_that_it_cannot_load(check):
    files = {"tests/__init__.py": "", "tests/test_a.py": "import missing\n"}
    assert list(check("python -m unittest", files).failed) == ["tests/test_a.py"]


def test_a_unittest_may_be_called_test_case(check):
    test = "import unittest\nclass A(unittest.TestCase):\n    def test_case(self): pass\n"
    assert list(check("python -m unittest", {"test_a.py": test}).passed) == [
        "test_a.py::A::test_case"
    ]


def test_a_message_is_redacted_before_it_is_cut():
    case = Case("pytest", "", "a", CaseState.FAILED, "." * 995 + "hush-hush" + "." * 5000)
    result = CheckResult(1, "", cases={"a": case})
    assert "hush" not in failed_first(result, lambda text: text.replace("hush-hush", "*"))


def test_a_projects_own_sitecustomize_still_runs(check):
    command = 'PYTHONPATH="$PYTHONPATH:." python -c "import sys; print(sys.mark)"'
    assert check(command, {"sitecustomize.py": "import sys\nsys.mark = 7\n"}).output == "7"


@pytest.mark.parametrize(
    ("report", "ids"),
    [
        (JUNIT, ["A::b", "A::b #2"]),
        ("\ufeff" + JUNIT, ["A::b", "A::b #2"]),
        (JUNIT[:-5], []),
        ("", []),
        (JUNIT.replace("<testcase", " " * 2000 + "<testcase"), []),
    ],
    ids=["plain", "with a BOM", "cut short", "empty", "huge"],
)
def test_a_bad_report_leaves_it_to_the_exit_code(check, monkeypatch, report, ids):
    monkeypatch.setattr(running, "MAX_REPORT_BYTES", 1000)
    result = check("true", {"out/a.xml": report}, reports=["out/*.xml"])
    assert (result.ok, list(result.cases)) == (True, ids)


def test_a_report_that_is_a_link_or_a_pipe_is_not_read(check):
    command = "ln -s real a.xml; mkfifo b.xml"
    assert not check(command, {"real": JUNIT}, reports=["*.xml"]).cases


@pytest.mark.parametrize(
    ("output", "states"),
    [
        (
            "=== RUN   TestA\n--- PASS: TestA (0.00s)\n"
            "ok  \tm/a\t(cached)\nFAIL\tm/b [build failed]",
            {"m/a::TestA": "passed", "m/b": "failed"},
        ),
        (
            "   Doc-tests m\n\ntest src/lib.rs - add (line 3) ... ok",
            {"src/lib.rs - add": "passed"},
        ),
        (
            "1..3\nok 1 adds\nnot ok 2 carries\nok 3 later # skip",
            {"adds": "passed", "carries": "failed", "later": "skipped"},
        ),
        (
            "▶ sum\n  ✔ adds (1.5ms)\n  ✖ carries (2ms)\n✖ sum (4ms)\nℹ tests 2\n✖ carries (2ms)",  # noqa: RUF001
            {"adds": "passed", "carries": "failed"},
        ),
        ("ok 1 a line of some other program\n✔ built", {}),
    ],
    ids=["go", "cargo", "tap", "node", "none"],
)
def test_outcomes_are_read_from_output_unless_a_pipe_may_have_cut_it(check, output, states):
    result = check("cat output", {"output": output + "\n"})
    assert {key: case.state for key, case in result.cases.items()} == states
    assert check("cat $(ls | grep output)").cases == result.cases
    assert not check("cat output | tail -9").cases


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("(exit 3) | tail -20", 3),
        ("(exit 3) 2>&1 | tee log | head -5", 3),
        ("(echo a; exit 3) | grep -v b", 3),
        ("(exit 3) | tail && true", 3),
        ("true && sh -c 'exit 3' 2>&1 | tail -1 >log", 3),
        ("cd . && (false | cat)", 1),
        ("set -e; false | cat; true", 1),
        ("false | cat # a comment", 1),
        ("false | tail || true", 0),
        ("(echo usage; exit 2) 2>&1 | grep -q usage", 0),
        ("(echo usage; exit 2) | grep usage | tail -1", 0),
        ("(echo usage; exit 2) | tail -1 | grep -q usage", 0),
        ("(echo a; exit 2) | grep -qv b", 0),
        ("echo a | grep b | sort", 0),
        ("false 2>&1 | tail -5 && true 2>&1 | tail -5", 1),
        ("false | tee log && true 2>&1 | tail", 1),
        ("false 2>&1 | tee log 2>&1 | tail", 1),
        ("true | tail\nfalse | tail", 1),
        ("true || false | tail", 0),
        ("if false | tail; then false; fi", 0),
        ("python -c 'for i in range(10**5): print(i)' | head -3", 0),
        ("(seq 100000; exit 3) | head -3 >log", 3),
        ("echo a | grep -v a", 1),
        ("(exit 3) && true 2>&1 | cat | cat", 3),
        ("yes | head -1", 0),
        ('test -z "$(false | cat)"', 0),
        ("echo 'false | cat'", 0),
        ("cat <<END | tail -1\na\nEND", 0),
    ],
)
def test_a_pipeline_is_judged_by_its_last_command_that_does_more_than_show(check, command, code):
    assert check(command).exit_code == code
