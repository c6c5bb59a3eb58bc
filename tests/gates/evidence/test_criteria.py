"""What follows from an agent's word on a criterion."""

import pytest

from fleet.gates.evidence import criteria

PASSED = ["make lint", "tests/test_door.py::test_locks[red]", "door.test.js::Door::opens"]


@pytest.mark.parametrize(
    ("summary", "kind"),
    [
        ("Criterion 1: tests/test_door.py::test_locks", None),
        ("Did it.\n- **Criterion 1:** shown by `test_locks`", None),
        ("Criterion 1: `opens`", None),
        ("Criterion 1: make lint", None),
        ("Criterion 1: cannot open when locked, as test_locks shows", None),
        ("Criterion 1: test_locks_twice", "criterion_untested"),
        ("Criterion 1: it opens now", "criterion_untested"),
        ("Criterion 1: done", "criterion_untested"),
        ("Criterion 1: done, but untested", "criterion_untested"),
        ("Criterion 1: not done, though test_locks passes", "criterion_not_done"),
        ("Criterion 1: This cannot be done", "criterion_not_done"),
        ("Criterion 1: cannot: there is no key", "criterion_not_done"),
        ("Criterion 1: partly done", "criterion_not_done"),
        ("Criterion 2: test_locks", "criterion_unanswered"),
        (f"Criterion {'9' * 5000}: test_locks", "criterion_unanswered"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_only_the_word_that_it_is_not_done_is_a_doubt(summary, kind):
    found = [(f.kind, f.is_doubt) for f in criteria.findings(["It locks"], summary, PASSED)]
    assert found == ([(kind, kind == "criterion_not_done")] if kind else [])


@pytest.mark.parametrize(
    ("summary", "reason"),
    [("Done.\n**Reason:** the rate is now 7%", "the rate is now 7%"), ("For no reason: x", None)],
)
def test_the_reason_is_a_line_of_its_own(summary, reason):
    assert criteria.reason_in(summary) == reason
