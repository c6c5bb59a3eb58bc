"""A person steers cards that started early, or follow a pilot. The model is scripted."""

import asyncio
import shlex
from dataclasses import replace

from board.cards import EarlyStart
from fleet.api import Fleet
from tests.api.test_deciding import obeying
from tests.merge.test_additions import FILES, adding
from tests.merge.test_queue import held_then_approved
from tests.support.project import FLEET
from tests.support.scripted_server import finish, write


def mark_as_early(project, child, parent, head=None):
    """As if a gate had held the parent only after the child had finished on its work."""

    async def mark():
        async with Fleet.open(project.root) as fleet, fleet.store.write() as tx:
            card, under_it = await tx.card(child), await tx.card(parent)
            card = await tx.edit(card, replace(card.spec, after=(*card.spec.after, parent)))
            early = (EarlyStart(parent, head or under_it.branch.head),)
            await tx.update(card, branch=replace(card.branch, early=early))

    asyncio.run(mark())


def held_pair(project, head=None):
    project.add("parent", "--review")
    project.add("child", "--review", steps=[write("child.txt"), finish(), finish()])
    project.fleet("run", code=3)
    mark_as_early(project, "child", "parent", head)


def add_group(project):
    project.server.scripts |= {f"do {item}": [obeying(item)] for item in "ab"}
    project.fleet("add", "do {item}", "--each-line", "-", stdin="a\nb\n")


def test_a_follower_is_held_back_if_its_pilot_is_rejected_in_mid_merge(project):
    once = shlex.quote(str(project.root.parent / "once"))
    reject = shlex.join([*FLEET, "-C", str(project.root), "reject", "do-a", "-m", "WANT-toml"])
    hook = f'#!/bin/sh\ngrep -q "do b" "$1" && mkdir {once} && {reject}; true\n'
    project.put({".git/hooks/commit-msg": hook})
    (project.root / ".git/hooks/commit-msg").chmod(0o755)
    add_group(project)
    project.fleet("run")
    project.fleet("deliver")
    assert project.landed("HEAD") == ["do-a"]


def test_an_approval_of_older_work_does_not_spare_a_follower_its_flag(project):
    add_group(project)
    project.fleet("run")
    project.fleet("approve", "do-b")
    project.fleet("decide", "WANT-toml")
    project.fleet("run")
    project.fleet("reject", "do-a", "-m", "WANT-tabs")
    assert project.card("do-b")["flags"] == ["its pilot do-a was sent back afterwards"]


def test_a_follower_that_loses_its_flag_to_another_turn_hears_the_pilots_review(project):
    add_group(project)
    project.fleet("run")
    project.fleet("reject", "do-a", "-m", "WANT-tabs")
    project.fleet("decide", "WANT-toml")
    project.fleet("run")
    assert project.text("b") == "WANT-tabs WANT-toml"


def test_an_early_child_is_flagged_if_its_other_parent_is_reworked(project):
    project.add("landed", steps=[obeying("landed")])
    project.add("parent", "--review")
    project.add("child", "--review", "--after", "landed")
    project.fleet("run", code=3)
    mark_as_early(project, "child", "parent")
    project.fleet("approve", "child", "parent")
    project.fleet("reject", "landed", "-m", "WANT-toml")
    project.fleet("run")
    child = project.card("child")
    assert child["flags"][0].endswith("WANT-toml") and not child["approved"]


def test_a_changed_parent_and_its_early_child_are_approved_together(project):
    held_pair(project, head=project.git("rev-parse", "HEAD"))
    project.fleet("approve", "parent", "child")
    assert project.statuses() == {"parent": "merging", "child": "waiting"}


def test_a_child_goes_back_to_its_agent_without_the_parent_that_it_started_on(project):
    held_pair(project)
    project.fleet("edit", "child", "--after", "")
    assert project.statuses()["child"] == "ready"
    project.fleet("run", code=3)
    assert project.card("child")["started_early_on"] == []


def test_after_a_run_of_the_pilot_the_next_step_is_to_run_its_followers(project):
    add_group(project)
    assert "fleet run" in project.fleet("run", "do-a").partition("Next:")[2]


def test_a_child_of_a_reworked_parent_keeps_its_flag_if_its_first_batch_fails(project):
    project.configure('review = "after"\nlimits.attempts = 1')
    project.add("parent", steps=[obeying("parent")])
    project.add("breaks", "--after", "parent", "--verify", "! grep WANT parent", "--priority", "1")
    project.add("child", "--after", "parent")
    project.fleet("run")
    project.fleet("approve", "child")
    project.fleet("reject", "parent", "-m", "WANT-toml")
    project.fleet("run", code=1)
    child = project.card("child")
    assert child["status"] == "done" and child["flags"] and not child["approved"]


def test_approvals_stand_through_merged_additions_an_undo_and_a_decision(project):
    project.commit(FILES)
    project.configure('review = "after"\nverify = "python3 app.py"')
    names = ("re", "sys", "abc")
    held_then_approved(project, {name: [*adding(name), finish()] for name in names})
    project.fleet("run")
    project.fleet("undo", "re", "--yes")
    project.fleet("decide", "Nothing that they do not do already.")
    project.fleet("run")
    project.fleet("deliver")
    assert sorted(project.landed("HEAD")) == ["abc", "sys"]


def test_a_failure_on_another_commit_with_the_same_files_is_no_collision(project):
    """An early child has such a commit under it, which stands in for its parent."""

    async def progress():
        async with Fleet.open(project.root) as fleet:
            return (await fleet.store.card("a")).progress

    project.commit({".gitignore": "ignored\n"})
    steps = [write("a.txt") + write("ignored"), finish()]
    project.add("a", "--review", "--verify", "test -e ignored", steps=steps)
    project.fleet("run", code=3)
    project.git("commit", "-q", "--allow-empty", "-m", "The same files")
    project.fleet("approve", "a")
    project.fleet("deliver", code=1)
    used = asyncio.run(progress())
    assert (used.attempts, used.collisions) == (1, 0)
