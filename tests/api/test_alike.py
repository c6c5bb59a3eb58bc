"""A group's review, with a scripted model, in each user interface."""

import asyncio
import json
from pathlib import Path

from mcp import Client

from fleet.api import Fleet
from fleet.board_mcp import BoardTools
from fleet.views.review_queue import in_review_order
from tests.support.scripted_server import finish, write

OLD, HEADER = "import log\n\nlog.warn('{}')\n", "# SPDX: MIT\n"


def migrate(project, review):
    """The last card forgets the header."""
    files = {f"{name}.py": OLD.format(name) for name in "abcd"}
    project.commit({**files, "fleet.toml": f"review = {json.dumps(review)}\n"})
    for path, text in files.items():
        header = "" if path == "d.py" else HEADER
        steps = [write(path, header + text.replace("warn", "warning")), finish()]
        project.server.scripts[f"Port {path}"] = steps
    project.fleet("add", "Port {item}", "--each", "*.py", "--verify", "grep -q warning {item}")
    project.fleet("run", code=3)


async def seen_by_programs(project):
    async with Fleet.open(project.root) as fleet, Client(BoardTools(fleet).server()) as client:
        (group,) = json.loads((await client.call_tool("list_groups", {})).content[0].text)
        return group, in_review_order(await fleet.cards())


def test_cards_like_the_pilot_are_approved_together_and_the_odd_one_is_explained(project):
    migrate(project, "after")
    alike = ("approve", "--group", "port", "--alike")
    assert "port-a-py" in project.fleet(*alike, code=1)
    project.fleet("approve", "port-a-py")
    summary = project.fleet("run")
    for said in (summary, project.fleet("list"), project.fleet("status")):
        assert "Port {item}  (4/4 landed, 3 to review, 1 approved, 1 odd, 2 alike)" in said
        assert "odd: only the pilot adds '# SPDX: MIT'" in said
    assert "fleet approve --group port --alike, for 2 cards" in summary
    assert "--proven, for 2 cards" in summary
    assert "port-b-py" not in project.fleet("list")
    assert "port-b-py" in project.fleet("list", "--group", "port")
    assert [card["odd"] for card in json.loads(project.fleet("list", "--json"))][:2] == [None, []]
    group, order = asyncio.run(seen_by_programs(project))
    assert [group] == json.loads(project.fleet("status", "--json"))["groups"]
    assert order == [*group["odd"], *group["alike"]] == ["port-d-py", "port-b-py", "port-c-py"]

    opened = Path(project.fleet("open", "port-c-py").splitlines()[0])
    (opened / "c.py").write_text("An edit that was never compared\n")
    said = project.fleet(*alike)
    assert "Approved 1 card" in said and "edited them: port-c-py" in said
    project.fleet("deliver")
    assert project.landed("HEAD") == ["port-a-py", "port-b-py"]


def test_a_held_card_lands_only_with_the_diff_that_was_compared(project):
    migrate(project, True)
    project.fleet("approve", "port-a-py")
    project.fleet("run", code=3)
    assert "Approved 2 cards" in project.fleet("approve", "--group", "port", "--alike")
    opened = Path(project.fleet("open", "port-c-py").splitlines()[0])
    (opened / "c.py").write_text("warning: an edit after the approval\n")
    project.fleet("run", code=3)
    assert list(project.statuses().values()) == ["done", "done", "review", "review"]
