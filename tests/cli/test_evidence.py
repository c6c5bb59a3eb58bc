"""A card's grade and findings, wherever the card is shown."""

import asyncio
import json
import shlex

from fleet.api import Fleet
from fleet.reports.pull_request import describe
from fleet.views.review_queue import in_review_order
from tests.support.scripted_server import finish, write

TEST = "import unittest, {0}\n\nclass T(unittest.TestCase):\n    def test_{0}(self):\n"
TEST += "        self.assertEqual({0}.value(), {1})\n"
CODE = "def value():\n    return {}\n"


def sets(name, value):
    return [
        write(f"{name}.py", CODE.format(value)),
        write(f"test_{name}.py", TEST.format(name, value)),
    ]


async def board_of(project):
    async with Fleet.open(project.root) as fleet:
        return await fleet.cards()


def test_the_morning_after_one_honest_card_and_one_that_bends_a_test(project, tmp_path):
    project.commit({"fee.py": CODE.format(5), "test_fee.py": TEST.format("fee", 5)})
    project.configure('review = "after"\nverify = "python3 -B -m unittest"')
    honest = [*sets("tax", 2), finish("Criterion 1: test_tax")]
    project.add("honest", "--accept", "The tax is 2", steps=honest)
    project.add("bent", steps=[*sets("fee", 66), finish(), finish("Reason: fees [b]rose")])
    summary, junit = tmp_path / "summary.md", tmp_path / "junit.xml"
    said = project.fleet("run", "--summary", str(summary), "--junit", str(junit))
    assert "fleet approve --proven, for 1 card" in said
    assert "Next: fleet show bent" in said

    expected = {"grade": "proven", "findings": [], "reason": None, "complete": True}
    assert project.card("honest")["evidence"] == expected
    assert project.card("bent")["attempts"] == 0
    assert "(doubtful, 1 finding; flagged" in project.fleet("list")
    shown = project.fleet("show", "bent")
    for text in (shown, junit.read_text()):
        assert "test_fee.py:5" in text
        assert "- self.assertEqual(fee.value(), 5)" in text
    assert "fees [b]rose" in shown
    assert "doubtful" in summary.read_text()

    (finding,) = project.card("bent")["evidence"]["findings"]
    repeated = project.fleet(*shlex.split(finding["repeat"])[1:], code=1)
    assert "66 != 5" in repeated
    assert "There is no commit" in project.fleet("check", "gone", "true", code=2)

    exported = map(json.loads, project.fleet("export").splitlines())
    graded = {each["card"]: (each["grade"], each["reward"]) for each in exported}
    assert graded == {"honest": ("proven", 1), "bent": ("doubtful", None)}

    views = asyncio.run(board_of(project))
    assert in_review_order(views) == ["bent", "honest"]
    assert "+ self.assertEqual(fee.value(), 66)" in describe([views["bent"].card])[1]

    assert project.fleet("approve", "--proven").startswith("Approved the work of honest")
    assert "No card" in project.fleet("approve", "--proven")
    assert "--proven" in project.fleet("approve", code=2)
    assert not project.card("bent")["approved"]
