"""Finding a stack's commits in the base when they have more lines than are sampled."""

import pytest

from fleet.git import delivered
from fleet.git.command import Git
from fleet.git.repository import Repository

LONG = "".join(f"line {number}\n" for number in range(10))


@pytest.mark.parametrize(
    ("versions", "squash", "left"),
    [
        ([LONG], LONG, 0),
        ([LONG], LONG.replace("line 9", "another"), 1),
        ([LONG, LONG.replace("line 9", "another")], LONG.replace("line 9", "another"), 0),
    ],
    ids=["the same", "differs past the sample", "takes back a line past the sample"],
)
async def test_a_squash_is_judged_by_all_its_lines(project, monkeypatch, versions, squash, left):
    monkeypatch.setattr(delivered, "_SAMPLE_LINES", 3)
    project.git("switch", "-qc", "stack")
    for text in versions:
        tip = project.commit({"file": text})
    project.git("switch", "-q", "-")
    base_tip = project.commit({"file": squash}, "Squashed")
    repository = Repository(Git(project.root), project.root / ".git")
    assert len(await delivered.undelivered(repository, tip, base_tip)) == left
