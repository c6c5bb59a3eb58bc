"""What the built-in agent is told before its task."""

import pytest

from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_server import finish, write


@pytest.mark.parametrize(
    ("config", "told", "untold"),
    [
        ("", ["may not use the network", "Nothing installs", "in a sandbox"], ["opened"]),
        ("permissions.network = true", ["can use the network"], ["may not use"]),
        ('permissions.network = ["pypi.org"]', ["for them: pypi.org."], ["use the network"]),
        ("permissions.ports = [5432, 80]", ["localhost: 80, 5432."], []),
        ('setup = "true"', ["edit the project's manifest"], ["Nothing installs"]),
        ('permissions.sandbox = "off"', ["can use the network"], ["in a sandbox"]),
        ('models.default.tools = ["read", "write"]', [], ["Where you are"]),
    ],
)
def test_the_prompt_says_what_commands_can_reach(agent, config, told, untold):
    agent.configure(config)
    agent.run(model := ScriptedModel(finish()))
    assert [each for each in [*told, *untold] if each in model.system] == told


def test_with_no_sandbox_the_prompt_names_no_limit_that_is_not_in_force(project):
    project.configure('permissions.network = ["pypi.org"]')
    project.add("a")
    project.fleet("run", "--no-sandbox")
    system = project.server.requests[0]["messages"][0]["content"]
    assert "with no sandbox" in system and "can use the network" in system
    assert "pypi.org" not in system


@pytest.mark.parametrize("is_small", [False, True])
def test_only_the_small_profile_asks_for_whole_files_and_an_early_finish(agent, is_small):
    agent.configure('models.default.profile = "small"' * is_small)
    agent.run(model := ScriptedModel(write("a"), finish()))
    assert ("whole text" in model.system) == is_small != ("Run the tests" in model.system)
    assert ("call finish" in model.results[0]) == is_small
    assert ("short file" in str(model.requests[0].prefix.tools)) == is_small
