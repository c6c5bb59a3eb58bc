from collections import Counter

from fleet.evaluation import passes
from fleet.evaluation.suite import Suite
from fleet.reports.scores import wilson_interval
from fleet.test_results.cases import CheckResult


def test_exiting_early_with_success_does_not_pass():
    before = {"check": Counter(["old"])}
    required = passes.required(before, {"check": Counter(["old", "new", passes.WHOLE_COMMAND])})
    assert passes.missing(required, {"check": passes.passed_in(CheckResult(0, ""))}) == ["old"]


def test_a_doctest_in_the_changed_source_is_not_expected():
    after = {"check": Counter(["m.py::m.helper", "test_m.py::test_y"])}
    assert passes.outside(after, ["m.py"]) == {"check": Counter(["test_m.py::test_y"])}


def test_tests_are_told_from_other_files_by_their_paths():
    tests = ["tests/data.json", "a/test_b.py", "a_test.go", "a.spec.ts", "ATest.java", "t/a.t"]
    others = ["latest.py", "contest/a.py", ".github/workflows/test.yml", "api.spec.yaml"]
    assert list(filter(Suite([], [], ["t/**"]).is_test, tests + others)) == tests


def test_the_interval_is_wilsons():
    assert wilson_interval(81, 263) == (0.2553, 0.3662)
