"""What the built-in agent is told before its task."""

import pytest


def system_text(project, config, *options):
    project.configure(config)
    project.add("a")
    project.fleet("run", *options)
    return project.server.requests[0]["messages"][0]["content"]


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
def test_the_prompt_says_what_commands_can_reach(project, config, told, untold):
    text = system_text(project, config)
    assert [each for each in [*told, *untold] if each in text] == told


def test_with_no_sandbox_the_prompt_names_no_limit_that_is_not_in_force(project):
    text = system_text(project, 'permissions.network = ["pypi.org"]', "--no-sandbox")
    assert "with no sandbox" in text
    assert "can use the network" in text
    assert "pypi.org" not in text


@pytest.mark.parametrize("is_small", [False, True])
def test_only_the_small_profile_asks_for_whole_files_and_an_early_finish(project, is_small):
    text = system_text(project, 'models.default.profile = "small"' * is_small)
    assert ("whole text" in text, "Run the tests" in text) == (is_small, not is_small)
    assert ("call finish" in project.server.results("a")[0]) == is_small
    assert ("short file" in str(project.server.requests[0]["tools"])) == is_small
