"""The merge queue, through whole runs with a scripted model."""

import json
import os
import re

import pytest

from tests.support.scripted_server import after, bash, call, finish, together, write

RESOLVE = bash(r"sed -i '/^[<=>]\{7\}/d' README.md")


def held_then_approved(project, cards):
    """Bring cards to the queue together, all made on the same tip."""
    for card_id, steps in cards.items():
        project.add(card_id, "--review", steps=steps)
    project.fleet("run", "--jobs", "16", code=3)
    for card_id in cards:
        project.fleet("edit", card_id, "--no-review")
    project.fleet("approve", *cards)


def merged_runs(said):
    events = [json.loads(line) for line in said.splitlines()]
    runs = [e for e in events if e["type"] == "check_finished" and e["tree"] == "merged"]
    return sum(e["card"] == e.get("batch", [e["card"]])[0] for e in runs)


@pytest.mark.slow
def test_sixteen_cards_that_finish_together_share_their_checks(project):
    project.configure('verify = "true"')
    meet = together(16)
    for number in range(16):
        project.add(f"c{number}", steps=[write(f"{number}"), meet(finish())])
    assert 1 <= merged_runs(project.fleet("run", "--json", "--jobs", "16")) <= 6
    assert len(project.landed()) == 16


@pytest.mark.parametrize(
    "bad", [pytest.param(0, marks=pytest.mark.slow), 6, pytest.param(15, marks=pytest.mark.slow)]
)
def test_a_bad_card_among_sixteen_is_found_in_six_runs_and_the_rest_land(project, bad):
    project.configure('checks.merge = "! ls poison"\nlimits.attempts = 0')
    held_then_approved(
        project, {f"c{n}": [write("poison" if n == bad else f"{n}") + finish()] for n in range(16)}
    )
    assert 1 <= merged_runs(project.fleet("run", "--json", code=1)) <= 6
    assert project.landed() == [f"c{n}" for n in range(16) if n != bad]
    assert "on the merged tree" in project.card(f"c{bad}")["reason"]
    assert "poison" in project.files(f"fleet/cards/c{bad}") - project.files()


def test_the_failed_tests_alone_find_a_bad_card_which_whole_runs_confirm(project):
    suite = "import os, unittest\nclass T(unittest.TestCase):\n"
    suite += "".join(f" def test_{n}(self): assert not os.path.exists('p{n}')\n" for n in range(3))
    project.commit({"test_it.py": suite})
    project.configure('checks.merge = "python3 -B -m unittest"\nlimits.attempts = 0')
    held_then_approved(
        project, {f"c{n}": [write("p1" if n == 6 else f"{n}") + finish()] for n in range(8)}
    )
    assert merged_runs(project.fleet("run", "--json", code=1)) == 4
    assert project.landed() == [f"c{n}" for n in range(8) if n != 6]


@pytest.mark.smoke
def test_a_conflict_goes_back_to_its_agent_and_markers_never_land(project):
    first = [write("README.md", "first\n"), finish("Said it first.")]
    second = [
        write("README.md", "second\n"),
        finish(),
        call("read", path="README.md"),
        finish(),
        RESOLVE,
        finish(),
    ]
    held_then_approved(project, {"first": first, "second": second})
    project.fleet("run")
    _, conflict, file, markers, _ = project.server.results("second")
    assert "card first" in conflict and "Said it first." in conflict and "README.md" in conflict
    assert re.fullmatch(r"<{7}.*\nfirst\n={7}\nsecond\n>{7}.*\n", file)
    assert "markers are left" in markers
    assert project.text("README.md") == "first\nsecond" and project.landed() == ["first", "second"]


@pytest.mark.parametrize("theirs", ["rm data", r"printf '\0theirs' > data"])
def test_no_side_of_a_conflict_without_markers_is_picked_unseen(project, theirs):
    project.commit({"data": "\0base"})
    ours = [write("data", "\0ours") + write("more"), finish()]
    held_then_approved(project, {"theirs": [bash(theirs), finish()], "ours": ours})
    project.fleet("run", code=3)
    assert "CONFLICT" in project.server.results("ours")[2]
    assert project.card("ours")["reason"].endswith("conflict in: data")


def test_longer_markers_and_a_lone_divider_are_leftovers_too(project):
    project.commit({"m": "".join(f"line {n}\n" for n in range(30))})
    steps = {n: [bash(f"mv m {n}; sed -i 's/line 5$/{n}/' {n}"), finish()] for n in "ab"}
    steps["b"] += [finish(), bash("sed -i '/^[<>]/d' a b"), finish()]
    held_then_approved(project, steps)
    project.fleet("run", code=1)
    assert project.landed() == ["a"] and "markers are left" in project.card("b")["reason"]


def test_a_check_that_rewrites_a_file_does_not_pass_the_tree_without_that(project):
    project.configure('verify = ["sed -i s/BAD/good/ README.md", "! grep BAD README.md"]')
    project.add(
        "a", steps=[write("README.md", "BAD"), finish(), write("README.md", "good"), finish()]
    )
    project.fleet("run")
    assert project.text("README.md") == "good"


def test_no_card_is_blamed_when_setup_stops_working(project, tmp_path):
    project.configure(f"""permissions.sandbox = "off"\nsetup = "test ! -e '{tmp_path}/down'\"""")
    project.add("a", steps=[write("a"), after((tmp_path / "down").touch, finish())])
    assert "passed before" in project.fleet("run", code=4)
    (tmp_path / "down").unlink()
    project.fleet("run")
    assert project.card("a")["attempts"] == 0


def test_endless_conflicts_end_and_the_work_is_kept(project):
    held_then_approved(
        project, {name: [write("README.md", name), finish()] for name in ("one", "two")}
    )
    project.fleet("run", code=1)
    assert project.text("README.md") == "one"
    assert "two" in project.text("README.md", "fleet/cards/two")


@pytest.mark.smoke
def test_a_card_that_passes_alone_and_fails_merged_gets_that_failure(project):
    project.configure('verify = "! (test -f a && test -f b && echo they clash)"')
    held_then_approved(
        project,
        {
            "a": [write("a"), finish()],
            "b": [write("b"), finish(), bash("ls a && mv b c"), finish()],
        },
    )
    project.fleet("run")
    assert "they clash" in project.server.results("b")[1]
    assert project.files() >= {"a", "c"}


def test_a_pass_that_needs_ignored_leftovers_does_not_count(project):
    project.commit({".gitignore": "built\n"})
    project.add("a", "--verify", "test -f built", steps=[write("built") + write("a"), finish()])
    project.fleet("run", code=1)
    assert project.landed() == [] and "no ignored files" in project.server.results("a")[2]
    assert "will not be committed" in project.server.results("a")[0]


def test_a_flaky_check_is_tried_again_before_a_card_is_blamed(project, tmp_path):
    flaky = f"test ! -f a.txt || ! mkdir '{tmp_path}/failed-once'"
    project.configure(f'permissions.sandbox = "off"\n[checks]\nretries = 1\nmerge = "{flaky}"')
    project.add("a")
    assert "flaky" in project.fleet("run")
    assert project.card("a")["attempts"] == 0


def test_a_check_that_hangs_is_a_failure(project):
    project.configure("checks.timeout = 0.3\nlimits.attempts = 0")
    project.add("a", "--verify", "sleep 600")
    assert "timed out" in project.fleet("run", code=1)


def test_cards_that_touch_the_same_paths_take_turns(project):
    project.add("first", "--touches", "db/**", "--review", steps=[write("db/a"), finish()])
    project.add("second", "--touches", "db/*.sql", steps=[bash("cp db/a db/b.sql"), finish()])
    project.fleet("run", code=3)
    assert "lets first (review) go first" in project.card("second")["reason"]
    project.fleet("approve", "first")
    project.fleet("run")
    assert "db/b.sql" in project.files()


@pytest.mark.parametrize("jobs", [pytest.param("2", marks=pytest.mark.slow), "5"])
def test_five_migrations_do_not_knock_each_other_out(project, jobs):
    project.commit({"db/0-start": ""})
    project.configure(
        """verify = 'test -z "$(ls db | cut -d- -f1 | uniq -d)"'\nlimits.attempts = 2"""
    )
    for card in "abcde":
        renumber = bash(f"rm -f db/*-{card}; touch db/$(ls db | wc -l)-{card}") + finish()
        project.add(card, steps=[renumber])
    project.fleet("run", "--jobs", jobs)
    assert sorted(path[3] for path in project.files() if path.startswith("db/")) == list("012345")


@pytest.mark.slow
def test_a_card_cancelled_while_its_merge_is_checked_does_not_land(project, tmp_path):
    project.configure(f"""
        permissions.sandbox = "off"
        checks.merge = "test ! -f a.txt || read < '{tmp_path}/gate'"
    """)
    os.mkfifo(tmp_path / "gate")
    project.add("a")
    with project.started("run") as runner, (tmp_path / "gate").open("w"):
        project.fleet("cancel", "a")
        assert runner.wait() == 0
    assert project.landed() == [] and project.statuses() == {"a": "cancelled"}


@pytest.mark.parametrize("when", ["between runs", "during a run"])
def test_a_reset_integration_branch_is_put_back(project, when):
    def reset():
        project.git("branch", "-f", "fleet/integration", "HEAD")

    project.add("parent")
    project.fleet("run")
    copy = bash("cp parent.txt child")
    project.add(
        "child",
        "--after",
        "parent",
        steps=[after(reset, copy) if "during" in when else copy, finish()],
    )
    if "between" in when:
        reset()
    assert "fleet undo" in project.fleet("run")
    assert project.landed() == ["parent", "child"] and "child" in project.files()


def test_a_checked_out_branch_is_never_moved(project):
    project.add(
        "a",
        steps=[
            write("a"),
            after(lambda: project.git("switch", "-q", "fleet/integration"), finish()),
        ],
    )
    assert "git switch --detach" in project.fleet("run", code=2)
    assert project.git("status", "--porcelain") == ""
    project.git("switch", "-q", "-")
    project.fleet("run")
    assert project.landed() == ["a"]
