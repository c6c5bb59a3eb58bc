"""The real program of each preset. Its model is scripted."""

import json
import os
import shutil

import pytest

from fleet.config.external import PRESETS
from tests.support.project import assert_none_left
from tests.support.real_agents import AGENTS, SERVER
from tests.support.scripted_server import Step

FOLDERS = os.environ.get("FLEET_TEST_AGENTS")
pytestmark = [
    pytest.mark.offline,
    pytest.mark.agents,
    pytest.mark.timeout(600),
    pytest.mark.needs_variable("FLEET_TEST_AGENTS"),
]


@pytest.fixture(params=AGENTS)
def name(request, server, home, monkeypatch):
    """An agent that is installed, and set up as a user with a server of their own would."""
    name, address = request.param, server.url.removesuffix("/v1")
    if not shutil.which(PRESETS[name].argv[0], path=FOLDERS):
        pytest.skip(f"{name} is not in FLEET_TEST_AGENTS")
    if name == "reasonix" and os.geteuid() == 0:
        pytest.skip("as root, its own sandbox does not start inside fleet's")
    monkeypatch.setenv("PATH", FOLDERS, prepend=os.pathsep)
    for variable in PRESETS[name].inherited_env:
        monkeypatch.delenv(variable, raising=False)
    for variable, value in AGENTS[name].variables.items():
        monkeypatch.setenv(variable, value.replace(SERVER, address))
    for path, text in AGENTS[name].files.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(text.replace(SERVER, address))
    return name


def say(text):
    return Step(text=text, finish_reason="stop")


def script(agent):
    """Goes by what the model has been told, since only some agents end a turn at a refusal."""
    copy = agent.shell("cp greeting.txt copy.txt")
    proposal = [agent.add_card(title="Translate it", body="In French.")] if agent.add_card else []
    first = [agent.write("greeting.txt", "hello"), *proposal, agent.shell("rm README.md")]
    steps = {
        "A person has approved": [copy, say("Copied it.")],
        "The check failed": [copy, say("Copied it.")],
        "Your task": [*first, say("Done.")],
    }

    def next_step(request):
        left = next(steps[news] for news in steps if news in json.dumps(request["messages"]))
        return left.pop(0) if len(left) > 1 else left[0]

    return [next_step]


def test_a_card_through_a_refusal_a_check_an_approval_and_a_restart(project, name):
    agent, server = AGENTS[name], project.server
    rules = '[permissions]\ndeny = "bash(rm *)"\nask = "bash(cp *)"\n' * PRESETS[name].asks
    project.configure(f"{rules}[agents.{name}]\n{agent.settings}")
    server.scripts = {"summary": [say("A title")], "Greet": script(agent)}
    project.fleet("add", "Greet", "--id", "card", "--agent", name, "--verify", "cat copy.txt")
    code = 3 if agent.add_card else 0  # its proposal waits for a person

    if rules:
        project.fleet("run", code=3)
        assert project.card("card")["reason"].startswith("bash(cp greeting.txt copy.txt) [ask")
        project.fleet("approve", "card")
        assert f"{name} has loaded its session" in project.fleet("run", code=code)
    else:
        project.fleet("run", code=code)

    card, requests = project.card("card"), server.requests_of("Greet")
    assert (card["status"], project.text("copy.txt")) == ("done", "hello")
    assert card["summary"].endswith("Copied it.")
    assert ("README.md" in project.files()) == bool(rules)
    assert ("translate-it" in project.statuses()) == bool(agent.add_card)
    told = json.dumps(requests[-1]["messages"])
    for news in ("Refused by the rule deny", "A person has approved"):
        assert told.count(news) == bool(rules)
    assert told.count("The check failed") == 1
    if agent.reports_tokens:
        # Each request is 100 tokens, 60 of them cached. Some agents leave out a cancelled turn.
        counted = card["usage"]["prompt_tokens"] // 100
        assert counted in (len(requests), len(requests) - 1)
        assert card["usage"]["cached_tokens"] == 60 * counted
    assert_none_left(" ".join(PRESETS[name].argv))
