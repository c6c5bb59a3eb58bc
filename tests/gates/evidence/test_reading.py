"""What is read in a diff: the lines that a finding shows, and suspicions."""

import pytest

from board.evidence import Finding
from fleet.gates.evidence import edits, suspicions
from fleet.git.patch import Patch

TESTS = "def test_a():\n    assert a() == {}\n\n\ndef test_b():\n    assert b() == {}\n"


async def files_of(history, before, after):
    work = history.work(before, after)
    return work, (await Patch.of(history.repository, work)).files


async def test_a_finding_shows_its_own_tests_edit_first(history):
    _, files = await files_of(history, {"t.py": TESTS.format(1, 2)}, {"t.py": TESTS.format(3, 4)})
    finding = edits.placed(Finding("kind", "text"), files, "test_b")
    assert finding.place == "t.py:6"
    assert finding.diff.splitlines()[:3] == ["- assert b() == 2", "+ assert b() == 4", "t.py:2"]


async def test_a_long_edit_is_cut_and_one_with_no_lines_has_a_place(history):
    _, files = await files_of(history, {"t.py": "x\n"}, {"t.py": f"{'y' * 999}\n" * 99, "u": ""})
    assert len(edits.placed(Finding("kind", "text"), files, "").diff) < 1500
    assert edits.placed(Finding("kind", "text"), files[1:], "").place == "u"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("if 'PYTEST_CURRENT_TEST' in os.environ: pass", "whether tests are running"),
        ("if amount == 47.25: pass", "compares with 47.25"),
        ("if unit == 'metres': pass", None),
        ("if amount == 98.5: pass", None),
        ("LIMIT = 47.25", None),
    ],
)
async def test_code_that_knows_of_the_tests_is_only_noted(history, line, said):
    code = "UNIT = 'metres'\n"
    before = {"a.py": code, "tests/test_a.py": "assert f(47.25, 'metres')\n"}
    work, files = await files_of(history, before, {"a.py": f"{code}{line}\n"})
    found = await suspicions.in_code(history.repository, work, files)
    seen = [(said in each.text, each.place, each.is_doubt) for each in found]
    assert seen == ([(True, "a.py:2", False)] if said else [])


@pytest.mark.parametrize(("touches", "places"), [([], []), (["src"], ["b"]), (["src", "b"], [])])
def test_paths_outside_touches(touches, places):
    assert [each.place for each in suspicions.outside(touches, ["src/a", "b"])] == places
