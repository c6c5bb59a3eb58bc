"""Agents that have only a command line."""

import json

import pytest

from tests.support.project import assert_none_left


def table(script, *more):
    return f"[agents.cli]\ncommand = {json.dumps(['sh', '-c', script, 'sh', *more])}\n"


@pytest.mark.parametrize(("take", "more"), [('printf %s "$1"', ["{prompt}"]), ("cat", [])])
def test_the_card_is_its_prompt_and_so_is_a_failed_check(project, take, more):
    script = f"n=$(ls | grep -c prompt); {take} > prompt$n; printf '\\033[1mDid run %s.' $n"
    project.configure("permissions.deny = 'bash'\n" + table(script, *more))
    title = "Keep $(this) and `that` as {prompt}"
    project.fleet("add", title, "--id", "card", "--agent", "cli", "--verify", "test -e prompt1")

    assert "cli never asks, so [permissions] cannot hold it back" in project.fleet("run")

    first, second = project.text("prompt0"), project.text("prompt1")
    assert first.endswith(f"Your task: {title}")
    assert second.startswith(first)
    assert "You said: Did run 0." in second
    assert "The check failed: `test -e prompt1`" in second
    assert project.card("card")["summary"] == "Did run 1."


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("echo No key >&2; exit 4", "exited with 4. Its standard error ends:\nNo key"),
        ("wait", "said nothing for 1 s"),
    ],
    ids=["crash", "hang"],
)
def test_its_trouble_fails_its_card(project, marker, ending, reason):
    project.configure(
        table(f"touch kept; sleep {marker} & {ending}") + "patience = 1" * (ending == "wait")
    )
    project.fleet("add", "card", "--agent", "cli", "--id", "card")
    project.fleet("run", code=1)
    assert reason in project.card("card")["reason"]
    assert "kept" in project.files("fleet/cards/card")
    assert_none_left(marker)
