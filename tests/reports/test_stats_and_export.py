"""`stats`, `export` and `replay`. The models are scripted."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.scripted_server import Step, bash, call, finish, in_order, write

SECRET = "ghp_" + "a1" * 18


@pytest.fixture
def worked(project):
    """One card passes at once, one after a failed check, one fails, and one is raced."""
    project.configure(
        "jobs = 1\nlimits.attempts = 1\nmodels.default.price = { input = 1000, output = 0 }"
    )
    project.add(
        "clean",
        "--verify",
        "true",
        "--body",
        f"Use {SECRET}.",
        steps=[bash("echo RESULT$((6*7)); touch c"), finish("ACTION")],
    )
    project.add(
        "mended",
        "--after",
        "clean",
        "--verify",
        "test -f m",
        steps=[call("read", path="no"), finish(), write("m"), finish()],
    )
    project.add("failed", "--verify", "false")
    project.add(
        "raced",
        "--best-of",
        "2",
        "--verify",
        "test -f r",
        steps=in_order(finish(), finish(), write("r"), finish()),
    )
    assert re.search("The run took .*: model .*, waiting ", project.fleet("run", code=1))
    return project


def exported(project, *options):
    return [json.loads(line) for line in project.fleet("export", *options).splitlines()]


def test_stats(worked):
    worked.add(
        "seen",
        "--review",
        steps=[write("s", "1\n2\n3\n4\n"), finish(), write("s", "1\n2\n3\nfour\n"), finish()],
    )
    worked.fleet("run", "seen", code=3)
    worked.fleet("reject", "seen", "-m", "Spell it")
    worked.fleet("run", "seen", code=3)
    worked.fleet("approve", "seen")
    worked.fleet("run", "seen")
    stats = json.loads(worked.fleet("stats", "--json"))
    by_card, total = stats["by_card"], stats["total"]
    first_pass = {card: each["first_pass_rate"] for card, each in by_card.items()}
    assert first_pass == {"clean": 1, "mended": 0, "failed": 0, "raced": 1, "seen": 0}
    assert (total["first_pass_rate"], total["changed_in_review"], total["cache_hit_rate"]) == (
        0.4,
        0.25,
        0.6,
    )
    assert (
        by_card["clean"]["cost"] == pytest.approx(0.2)
        and total["tools"]["read"]["failure_rate"] == 1
    )
    assert by_card["seen"]["seconds"]["person"] > 0 == by_card["clean"]["seconds"]["person"]
    assert (
        all(total["seconds"].values())
        and stats["by_model"]["scripted"] == stats["by_role"]["build"] == total
    )
    path = stats["critical_path"]
    assert sum(path["seconds"].values()) == pytest.approx(path["spans"][-1]["end"], abs=0.01)
    assert {span["card"] for span in path["spans"]} == {None, "seen"} == {None, *stats["timeline"]}
    assert (total["early_starts"], total["wasted_early"]["prompt_tokens"]) == (0, 0)
    said = worked.fleet("stats")
    assert "first pass" in said and "The last run" in said and "Critical path  seen" in said


def test_export_has_every_ended_conversation_with_its_reward(worked):
    worked.add("unchecked")
    worked.add("open", steps=[call("ask", question="?")])
    worked.fleet("run", code=1)
    lines = exported(worked, "--format", "trl")
    assert [(each["card"], each["fork"], each["reward"]) for each in lines] == [
        ("clean", None, 1),
        ("mended", None, 1),
        ("failed", None, 0),
        ("raced", 1, 0),
        ("raced", 2, 1),
        ("unchecked", None, None),
    ]
    assert lines[3]["group"] == lines[4]["group"] != lines[0]["group"]
    sent = worked.server.requests_of("mended")[-1]
    assert [m["content"] for m in lines[1]["messages"][:-1]] == [
        m["content"] for m in sent["messages"]
    ]
    assert lines[1]["tools"] == sent["tools"]
    assert lines[0]["messages"][-1]["tool_calls"][0]["function"]["arguments"] == {
        "summary": "ACTION"
    }
    for form in ("trl", "atif"):
        said = worked.fleet("export", "clean", "--format", form)
        assert SECRET not in said and "[REDACTED:github-token]" in said


@pytest.mark.trainers
@pytest.mark.timeout(900)
@pytest.mark.needs_variable("FLEET_TEST_TRL")
def test_trls_loss_covers_the_agents_actions_and_no_tool_result(worked, tmp_path):
    (tmp_path / "data.jsonl").write_text(worked.fleet("export"))
    script = Path(__file__).parents[1] / "support/trl_labels.py"
    said = subprocess.check_output([os.environ["FLEET_TEST_TRL"], script, tmp_path / "data.jsonl"])
    rows = json.loads(said.splitlines()[-1])
    assert len(rows) == 5
    trained, ignored = rows[0]["trained"], rows[0]["ignored"]
    assert "echo RESULT$((6*7))" in trained and "ACTION" in trained and "ACTION" not in ignored
    assert "RESULT42" in ignored and "Your task: clean" in ignored
    for row in rows:
        assert not any(
            text in row["trained"] for text in ("RESULT42", "Your task", "check failed", "Wrote ")
        )


@pytest.mark.trainers
@pytest.mark.needs_variable("FLEET_TEST_HARBOR")
def test_harbors_validator_takes_every_trajectory(worked, tmp_path):
    validator = [os.environ["FLEET_TEST_HARBOR"], "-m", "harbor.utils.trajectory_validator"]
    lines = worked.fleet("export", "--format", "atif").splitlines()
    assert len(lines) == 5
    for line in lines:
        (tmp_path / "trajectory.json").write_text(line)
        subprocess.run([*validator, tmp_path / "trajectory.json"], check=True)


def test_replay_sets_another_model_beside_the_first_and_changes_nothing(worked, other_server):
    worked.commit({"later.py": "def answer(): pass"})
    worked.put({"fleet.toml": f'limits.attempts = 0\nmodels.own.base_url = "{other_server.url}"'})
    other_server.models[0]["id"] = "other"
    other_server.scripts = {
        "clean": [Step(text="No.", finish_reason="stop")],
        "mended": [bash("ls > m") + call("read", path="m"), finish()],
        "failed": [finish()],
        "raced": [write("r") + finish()],
    }
    before = worked.git("for-each-ref"), worked.fleet("list", "--json"), worked.fleet("export")
    said = worked.fleet("replay", "--model", "own", "--json")
    results = {each["id"]: each for each in json.loads(said[said.index("[\n") :])}
    assert {
        card: (each["original"]["passed"], each["replay"]["passed"])
        for card, each in results.items()
    } == {
        "clean": (True, False),
        "mended": (True, True),
        "failed": (False, False),
        "raced": (True, True),
    }
    assert results["mended"]["replay"] == {
        "model": "other",
        "passed": True,
        "turns": 2,
        "tokens": 220,
        "reason": None,
    }
    seen = other_server.results("mended")[1].split()
    assert "c" in seen and "later.py" not in seen and "r" not in seen
    assert "Already done: clean" in other_server.requests_of("mended")[0]["messages"][1]["content"]
    assert (
        worked.git("for-each-ref"),
        worked.fleet("list", "--json"),
        worked.fleet("export"),
    ) == before
    assert "100%" in worked.fleet("replay", "--model", "own", "raced")
    assert "no [models.nope]" in worked.fleet("replay", "--model", "nope", code=2)
