"""`fleet diff`: of several cards, of the stack, as counts, and since a review."""

from pathlib import Path

import pytest

from tests.support.project import INTEGRATION
from tests.support.scripted_server import bash, finish


@pytest.fixture
def landed(project):
    project.configure('review = "after"')
    project.add("a", steps=[bash("echo draft > f; echo x > a"), finish()])
    project.add("b", "--after", "a", steps=[bash("echo final > f"), finish()])
    assert "No card is on the stack" in project.fleet("diff")
    project.fleet("run")
    return project


def test_the_stack_is_one_diff_of_what_its_base_lacks(landed, tmp_path):
    landed.commit({"mine": "a person's\n"})
    whole = landed.fleet("diff")
    assert whole.startswith("# 2 commits for trunk/é: a, b\n")
    assert "+final" in whole and "draft" not in whole and "mine" not in whole
    (tmp_path / "patch").write_text(whole + "\n")
    landed.git("apply", "--check", str(tmp_path / "patch"))
    assert "2 files changed" in (stat := landed.fleet("diff", "--stat")) and "final" not in stat

    each = landed.fleet("diff", "b", "a", "B")
    assert [line for line in each.splitlines() if line[0] == "#"] == ["# b: b", "# a: a"]
    assert landed.fleet("diff", "a").startswith("diff --git")
    assert "diff --git" not in landed.fleet("diff", "a", "nope", code=2)

    landed.git("merge", "-q", "--no-edit", f"{INTEGRATION}^")
    assert "-draft" in (rest := landed.fleet("diff")) and "1 commit for trunk/é: b\n" in rest


def test_an_approval_is_of_the_last_diff_and_counts_are_no_diff(landed):
    opened = Path(landed.fleet("open", "b").splitlines()[0])
    landed.fleet("diff")
    (opened / "stray").write_text("unseen\n")
    assert "stray" in landed.fleet("diff", "b", "--stat")
    assert "changed since you looked" in landed.fleet("approve", "b", code=1)
    assert "unseen" not in landed.fleet("diff")  # the stack does not have the edit
    assert "changed since you looked" in landed.fleet("approve", "b", code=1)
    assert "+unseen" in landed.fleet("diff", "a", "b")
    landed.fleet("approve", "a", "b")


def test_since_a_review_shows_the_rework_and_all_of_an_unreviewed_card(landed):
    landed.server.scripts["b"] += [bash("echo more > g"), finish()]
    landed.fleet("reject", "b", "-m", "More")
    landed.commit({"mine": "a person's\n"})
    landed.fleet("run")
    since = landed.fleet("diff", "--since-review")
    assert "+more" in since and "+draft" in since and "final" not in since and "mine" not in since
    landed.fleet("approve", "b")
    assert "Nothing has changed since" in landed.fleet("diff", "b", "--since-review")
