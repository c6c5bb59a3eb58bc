"""What a review shows beside and within a diff, by real key presses."""

import shlex
import sys

import pytest

from board.evidence import Finding
from fleet.tui import notes
from tests.api.test_alike import migrate
from tests.support.scripted_server import finish, write

ROUNDING = "def to_cents(amount):\n    whole = int(amount * 100 + 0.5)\n    return whole / 100\n"
FEE = "def fee(amount):\n    rate = {}\n    return to_cents(amount * rate)\n"
TEST = """import unittest
from fees import fee


class Fees(unittest.TestCase):
    def test_fee(self):
        self.assertEqual(fee(100), {})
"""
REQUEST = "Rounding is used by invoices too, so give it a module of its own. Fees must not change."


@pytest.fixture
def bent(project):
    """The card moves a function, and changes a result and the test that guards it."""
    tail = f"{FEE.format(0.05)}\n\n{ROUNDING}"
    project.commit({"fees.py": tail, "test_fees.py": TEST.format(5), ".gitignore": "*.pyc\n"})
    check = f"{shlex.quote(sys.executable)} -B -m unittest"
    project.configure(f'verify = "{check}"')
    summary = finish("Moved it.\nCriterion 1: untested\nReason: fees [b]rose")
    steps = [
        write("money.py", ROUNDING),
        write("fees.py", f"from money import to_cents\n\n\n{FEE.format(0.06)}"),
        write("test_fees.py", TEST.format(6)),
        write("wire_pb2.py", "written_by_a_tool = 1\n"),
        summary,
        summary,
    ]
    project.add("round", "--body", REQUEST, "--accept", "Invoices can import it", steps=steps)
    project.fleet("run", code=3)


@pytest.mark.usefixtures("bent")
async def test_the_request_is_beside_the_diff_and_findings_are_on_their_lines(board):
    async with board((160, 44)) as person:
        await person.press("v")
        await person.sees("3 lines moved to money.py:1", "fees [b]rose", "(untested)")
        await person.press("G")
        await person.sees("generated: z unfolds")
        assert "written_by_a_tool" not in person.screen
        await person.pilot.resize_terminal(80, 24)
        await person.press("f")
        await person.sees("Rounding is used", "- self.assertEqual(fee(100), 5)", "? Help")
        assert person.app.screen.diff_view.lines.file.path == "test_fees.py"
        await person.press("o", "G", "z")
        await person.sees("written_by_a_tool")
        assert "Rounding" not in person.screen


@pytest.fixture
def migrated(project):
    migrate(project, "after")
    project.fleet("approve", "port-a-py")
    project.fleet("run")


@pytest.mark.usefixtures("migrated")
async def test_a_groups_odd_card_comes_first_and_the_rest_take_one_key(board):
    async with board((80, 24)) as person:
        await person.press("v", "tab")
        await person.sees("Review 1 of 3", "port-d-py", "≠ only the pilot adds")
        await person.press("n")
        await person.sees("Review 2 of 3", "like the")
        await person.press("Y")
        await person.sees("Approve 2 cards", "stay: port-d-py")
        await person.press("y")
        await person.sees("2 approved, 1 skipped")


@pytest.mark.parametrize(
    ("width", "lines"),
    [
        (40, ["⚑ bent", "  - assert x == 1    + assert x == 2", "$ pytest"]),
        (20, ["⚑ bent", "  - assert x == 1", "  + assert x == 2", "$ pytest"]),
    ],
)
def test_assertions_are_side_by_side_where_they_fit(width, lines):
    finding = Finding("a", "bent", repeat="pytest", diff="- assert x == 1\n+ assert x == 2")
    assert [each.plain for each in notes.of_finding(finding, width, with_place=False)] == lines
