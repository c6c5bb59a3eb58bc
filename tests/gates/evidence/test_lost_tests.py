"""Which of the base's tests no longer run."""

import pytest

from fleet.gates.evidence.lost_tests import lost
from fleet.test_results.cases import Case, CaseState, CheckResult, by_id

STATES = {"!": CaseState.FAILED, "~": CaseState.SKIPPED}


def result(listing):
    """Each word is GROUP:NAME, with a mark in front unless it passed."""
    words = ((word.lstrip("!~").partition(":"), word[0]) for word in listing.split())
    cases = (
        Case("node", group, name, STATES.get(mark, CaseState.PASSED))
        for (group, _, name), mark in words
    )
    return CheckResult(0, "", cases=by_id(cases))


@pytest.mark.parametrize(
    ("before", "after", "names"),
    [
        pytest.param("a:x a:y", "a:y a:x a:z", "", id="added"),
        pytest.param("a:x a:y", "a:x b:y", "", id="moved"),
        pytest.param("a:x", "a:Suite::x", "", id="moved into a class"),
        pytest.param("a:x a:y", "a:x a:z", "", id="renamed"),
        pytest.param("a:x b:y", "a:x c:z", "", id="renamed with its file"),
        pytest.param("a:x[1] a:x[2]", "a:x[1] a:x[two]", "", id="a row with another id"),
        pytest.param("a:x a:y", "a:z[1] a:z[2]", "", id="merged into a table"),
        pytest.param("a:x ~a:y", "a:x", "", id="never ran"),
        pytest.param("!a:", "a:x", "", id="could not be loaded before"),
        pytest.param("", "", "", id="no report at all"),
        pytest.param("a:x a:y", "a:x", "y", id="dropped"),
        pytest.param("a:x a:x", "a:x", "x", id="one of two with one name"),
        pytest.param("a:x a:y", "a:x ~a:y a:z", "y", id="skipped beside a new one"),
        pytest.param("a:x a:y", "a:x !a:y", "y", id="failed under a passing check"),
        pytest.param("a:x[1] a:x[2]", "a:x[1] a:z", "x[2]", id="a row dropped beside a new test"),
        pytest.param("a:x a:y", "a:x b:z", "y", id="dropped beside a new file"),
        pytest.param("a:x a:y", "a:z", "y", id="two for one"),
        pytest.param("a:x !a:y", "a:x ~a:y", "y", id="failed before, and now skipped"),
        pytest.param("!a:x", "", "x", id="failed before, and now no report"),
        pytest.param(":x", ":test/a.js", "x", id="ended before its tests"),
    ],
)
def test_lost(before, after, names):
    assert [case.name for case in lost(result(before), result(after))] == names.split()


def test_a_test_that_is_still_in_the_source_has_not_been_renamed():
    assert [case.name for case in lost(result("a:x"), result("a:y"), intact={"x"})] == ["x"]


def test_a_flake_is_never_lost():
    assert lost(result("a:x a:y"), result("a:x ~a:y"), flakes={"a::y"}) == []
