"""Against a real vLLM, with nothing in between. See docs/models.md."""

import os
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import httpx
import pytest

from tests.support.scripted_server import bash, call, finish, write

EXAMPLE = Path(__file__).parents[2] / "examples/small-model"

pytestmark = [pytest.mark.live, pytest.mark.timeout(1800)]


def example_board(project, monkeypatch, variable):
    monkeypatch.setenv("FLEET_BASE_URL", os.environ[variable])
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copy(EXAMPLE / "fleet.toml", project.root)
    subprocess.run([EXAMPLE / "add-cards"], cwd=project.root, check=True)


@pytest.mark.needs_variable("FLEET_TEST_TINY_URL")
def test_a_model_that_cannot_code_still_ends_cleanly_on_a_shared_prefix(project, monkeypatch):
    example_board(project, monkeypatch, "FLEET_TEST_TINY_URL")
    # A new salt gives a cold cache, so a first turn can only hit what a sibling has computed.
    settings = (project.root / "fleet.toml").read_text()
    salt = f'extra_body = {{ cache_salt = "{os.urandom(8).hex()}" }}\ntool_choice'
    project.put({"fleet.toml": settings.replace("tool_choice", salt, 1)})
    with project.started("run") as runner:
        said = runner.communicate()[0]
    print(said)
    assert runner.returncode in (0, 1, 3) and "Traceback" not in said
    assert set(project.statuses().values()) <= {"done", "failed", "review", "waiting"}
    siblings = ["rev", "shout", "total"]
    assert any(project.events(card, "tool_called") for card in siblings)
    first_turns = [project.events(card, "reply")[0]["usage"] for card in siblings]
    print(first_turns)
    assert sum(usage["cached_tokens"] > 0 for usage in first_turns) == len(siblings) - 1


@pytest.mark.needs_variable("FLEET_TEST_CODER_URL")
def test_a_real_model_lands_real_cards(project, monkeypatch):
    example_board(project, monkeypatch, "FLEET_TEST_CODER_URL")
    print(project.fleet("run"))
    assert sorted(project.landed()) == ["mirror", "rev", "shout", "total"]
    project.fleet("land")
    trial = [sys.executable, "-B", "-c", "from mirror import mirror; print(mirror('fleet'))"]
    assert subprocess.check_output(trial, cwd=project.root, text=True) == "TEELF\n"


@pytest.mark.needs_variable("FLEET_TEST_TINY_URL")
def test_by_the_servers_own_tokens_prompts_share_their_start_and_only_grow(project):
    """The replies are scripted, to cover each kind of turn. The template and tokens are real."""
    url = os.environ["FLEET_TEST_TINY_URL"].removesuffix("/v1") + "/tokenize"

    def tokens(request, **more):
        given = {"messages": request["messages"], "tools": request["tools"], **more}
        return httpx.post(url, json=given, trust_env=False).raise_for_status().json()["tokens"]

    skill = "---\ndescription: Does things.\n---\nText."
    project.commit({"AGENTS.md": "Rule.", "s/AGENTS.md": "More.", "m.py": "def f(): pass"})
    project.commit({".agents/skills/s/SKILL.md": skill, "fleet.toml": "[agents.reviewer]"})
    project.server.scripts |= {"helper": [finish("Seen.")], "reviewer": [finish("APPROVE")]}
    steps = [write("s/é") + call("read", path="no"), call("delegate", task="Look"), finish()]
    project.add("a", "--verify", "test -f b", steps=[*steps, bash("touch b"), finish()])
    project.add("sibling")
    project.add("child", "--after", "a")
    project.fleet("run")

    first = project.server.requests[0]
    prefix = tokens(first | {"messages": first["messages"][:1]}, add_generation_prompt=False)
    print(f"The prefix has {len(prefix)} tokens.")
    assert len(prefix) < 1500
    assert all(tokens(request)[: len(prefix)] == prefix for request in project.server.requests)
    turns = list(map(tokens, project.server.requests_of("a")))
    assert len(turns) == 5
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(turns))
