from collections import Counter

import pytest

from fleet.evaluation import passes
from fleet.evaluation.suite import Suite
from fleet.reports.scores import wilson_interval
from mcp_servers.sandbox.launcher import Completed


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("PASSED tests/test_a.py::test_b[1 2]", "tests/test_a.py::test_b[1 2]"),
        ("test_b (test_a.A.test_b) ... ok", "test_b (test_a.A.test_b)"),
        ("test parse::empty ... ok", "parse::empty"),
        ("    --- PASS: TestParse/empty (0.01s)", "TestParse/empty"),
        ("ok  \texample.com/parse\t0.012s", "example.com/parse"),
        ("ok 12 - parses", "parses"),
        ("  ✓ parses (12 ms)", "parses"),
        ("ok 3 - parses # SKIP", None),
        ("not ok 3 - parses", None),
        ("FAILED tests/test_a.py::test_b", None),
    ],
)
def test_a_passing_test_is_read_without_what_varies(line, name):
    assert list(passes.passed_in(Completed(1, line))) == ([name] if name else [])


def test_exiting_early_with_success_does_not_pass():
    before = {"check": Counter(["old"])}
    required = passes.required(before, {"check": Counter(["old", "new", passes.WHOLE_COMMAND])})
    assert passes.missing(required, {"check": passes.passed_in(Completed(0, ""))}) == ["old"]


def test_a_doctest_in_the_changed_source_is_not_expected():
    after = {"check": Counter(["m.py::m.helper", "test_m.py::test_y"])}
    assert passes.outside(after, ["m.py"]) == {"check": Counter(["test_m.py::test_y"])}


def test_tests_are_told_from_other_files_by_their_paths():
    tests = ["tests/data.json", "a/test_b.py", "a_test.go", "a.spec.ts", "ATest.java", "t/a.t"]
    others = ["latest.py", "contest/a.py", ".github/workflows/test.yml", "api.spec.yaml"]
    assert list(filter(Suite([], [], ["t/**"]).is_test, tests + others)) == tests


def test_the_interval_is_wilsons():
    assert wilson_interval(81, 263) == (0.2553, 0.3662)
