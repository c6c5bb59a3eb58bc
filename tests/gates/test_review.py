"""A person in the loop."""

from pathlib import Path

import pytest

from tests.support.project import processes_with, read_until, wait_for_process
from tests.support.scripted_server import after, bash, finish, write


def test_litter_is_not_committed_and_so_holds_no_card(project):
    project.add("a", steps=[bash("mkdir env; touch env/pyvenv.cfg env/.env real") + finish()])
    project.fleet("run")
    assert project.files() == {"README.md", "real"}


@pytest.mark.smoke
def test_protected_paths_hold_a_card_until_it_is_approved(project):
    project.configure('workspace.protect = "golden/**"')
    project.add("a", steps=[write("golden/deep/x"), finish()])
    assert "golden/deep/x" in project.fleet("run", code=3)
    project.fleet("approve", "a")
    project.fleet("run")
    assert project.landed() == ["a"]


def test_rejected_work_is_mended_and_reviewed_again(project):
    project.add(
        "a", "--review", steps=[write("a", "red\n"), finish(), write("a", "blue\n"), finish()]
    )
    project.fleet("run", code=3)
    assert "+red" in project.fleet("diff", "a")
    assert "empty" in project.fleet("reject", "a", code=2)
    assert "fleet reject" in project.fleet("say", "a", "hello?", code=1)
    project.fleet("reject", "a", "-m", "Make it blue")
    project.fleet("run", code=3)
    assert "Make it blue" in project.server.results("a")[1] and "+blue" in project.fleet(
        "diff", "a"
    )


def test_a_running_agent_hears_what_is_said_even_as_it_finishes(project):
    def saying(text, step):
        return after(lambda: project.elsewhere("say", "a", text), step)

    project.add(
        "a",
        steps=[
            saying("Early word", write("a")),
            saying("Late word", finish()),
            write("b"),
            finish(),
        ],
    )
    project.fleet("run")
    early, late, _ = project.server.results("a")
    assert "Early word" in early and "Late word" in late and "Early" not in late
    assert project.card("a")["attempts"] == 0 and "b" in project.files()


def test_cancel_ends_the_agents_processes_and_keeps_its_work(project, marker):
    project.add("a", steps=[bash(f"touch half; sleep {marker}"), finish()])
    with project.started("run", "--json") as runner:
        read_until(runner, '"tool_called"')
        wait_for_process(f"sleep {marker}")
        assert "fleet cancel" in project.fleet("edit", "a", "--body", "x", code=1)
        project.fleet("cancel", "a")
        assert runner.wait() == 0
    assert not processes_with(marker)
    assert "half" in project.files("fleet/cards/a")
    project.fleet("retry", "a")
    project.fleet("run")
    assert project.server.results("a")[0].startswith("Interrupted, outcome unknown")


@pytest.mark.parametrize("committed", [False, True])
def test_a_persons_edits_go_through_the_checks_with_the_card(project, committed):
    steps = [write("a"), finish(), bash("rm forbidden"), finish()]
    project.add("a", "--review", "--verify", "test ! -f forbidden", steps=steps)
    project.fleet("run", code=3)
    folder = Path(project.fleet("open", "a").strip())
    (folder / "a").write_text("polished\n")
    (folder / "forbidden").touch()
    if committed:
        project.git("-C", folder, "commit", "-qam", "Mine")
    assert project.fleet("open", "a").strip() == str(folder) and (folder / "forbidden").exists()
    assert "+polished" in project.fleet("diff", "a")
    project.fleet("approve", "a")
    project.fleet("run", code=3)
    assert project.landed() == []

    project.fleet("open", "a")
    assert not (folder / "forbidden").exists()
    project.fleet("approve", "a")
    project.fleet("run")
    assert project.text("a") == "polished" and "forbidden" not in project.files()


def test_a_secret_left_in_an_open_worktree_does_not_land_unnoticed(project):
    project.add("a", "--review")
    project.fleet("run", code=3)
    Path(project.fleet("open", "a").strip(), ".env").write_text("A=1")
    project.fleet("approve", "a")
    assert "with your edits, it adds what looks like a secret" in project.fleet("run", code=3)
    project.fleet("approve", "a")
    project.fleet("run")
    assert ".env" in project.files()


def test_a_cards_own_config_is_not_used_from_its_open_worktree(project):
    project.add("a", steps=[write("fleet.toml", "nonsense = 1"), finish()])
    project.fleet("run", code=3)
    project.root = Path(project.fleet("open", "a").strip())
    project.fleet("run", code=3)
