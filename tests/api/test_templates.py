import json

from mcp import Client

from fleet.api import Fleet, Spec
from fleet.board_mcp import BoardTools
from tests.support.scripted_server import call, finish

FILES = {f"src/{name}.py": "old\n" for name in "abc"}


def cards(project):
    return {card["id"]: card for card in json.loads(project.fleet("list", "--json"))}


def test_the_command_adds_each_item_once_and_refuses_what_cannot_work(project):
    project.commit(FILES)
    project.put({"src/untracked.py": ""})
    add = ("add", "Port {item}", "--each", "src/*.py", "--touches", "{item}")
    assert project.fleet(*add).split()[:4] == [*(f"port-src-{n}-py" for n in "abc"), "Added"]
    assert "has its card already" in project.fleet(*add)
    project.commit({"src/0.py": ""})
    assert project.fleet(*add).startswith("port-src-0-py\nAdded 1 card ")
    project.fleet("add", "Fix {item}", "--each-line", "-", "--pilot", "0", stdin="x y\r\n\nz\n")
    added = cards(project)
    assert [key for key, card in added.items() if card["pilot"]] == ["port-src-a-py"]
    assert added["port-src-b-py"]["touches"] == ["src/b.py"]
    assert added["fix-x-y"]["title"] == "Fix x y"
    waves = project.fleet("run", "--dry-run")
    assert waves.index("port-src-a-py") < waves.index("fix-z") < waves.index("port-src-b-py")
    assert "matches nothing" in project.fleet("add", "{item}", "--each", "*.go", code=2)
    assert "Only a template" in project.fleet("add", "One", "--pilot", "2", code=2)
    assert "no card 'nope'" in project.fleet(*add, "--after", "nope", code=2)
    assert len(cards(project)) == 6


def test_the_planner_proposes_a_group_as_drafts(project):
    project.commit(FILES)
    port = {"title": "Port {item}", "body": "", "verify": ["test -f {item}"]}
    project.server.scripts["plan"] = [
        call("add_card", **port, each="*.go"),
        call("add_card", **port, each="src/*.py"),
        call("add_card", title="Clean up", body="", after=["port"]),
        finish(),
    ]
    said = project.fleet("plan", "Port it all")
    assert "matches nothing" in project.server.results("plan")[0]
    assert "the same for src/b.py, src/c.py" in said and "fleet approve --group port" in said
    added = cards(project)
    assert [card["status"] for card in added.values()] == ["draft"] * 4
    assert added["port-src-c-py"]["verify"] == ["test -f src/c.py"]
    assert added["clean-up"]["after"] == list(added)[:3]


def test_a_plan_has_groups_which_other_cards_wait_for_and_a_second_import_updates(project):
    project.commit(FILES)
    port = {"id": "port", "title": "Port {item}", "each": "src/*.py", "pilot": 2, "after": "first"}
    plan = [{"id": "first", "title": "Prepare"}, port, {"title": "Clean up", "after": "port"}]
    plan.append({"title": "Write the {item} page", "each": ["Home", "Help"]})
    project.fleet("add", "--from", "-", stdin=json.dumps(plan))
    project.commit({"src/0.py": ""})
    port["title"] = "Move {item}"
    said = project.fleet("add", "--from", "-", stdin=json.dumps(plan))
    assert "Added 1 card, updated 4, 3 unchanged" in said
    added = cards(project)
    group = {key: card for key, card in added.items() if card["group"] == "port"}
    assert [card["pilot"] for card in group.values()] == [True, True, False, False]
    assert {(card["title"][:4], *card["after"]) for card in group.values()} == {("Move", "first")}
    assert set(added["clean-up"]["after"]) == set(group)
    wrong = json.dumps([{"title": "{item}", "each": "*.go"}])
    assert "card 1: The pattern" in project.fleet("add", "--from", "-", stdin=wrong, code=2)


async def test_the_api_and_the_mcp_server_add_groups(project):
    project.commit(FILES)
    async with Fleet.open(project.root) as fleet, Client(BoardTools(fleet).server()) as client:
        added = await fleet.add_each(Spec("Port {item}"), "src/[ab].py")
        assert [(card.item, card.is_pilot) for card in added] == [
            ("src/a.py", True),
            ("src/b.py", False),
        ]
        rest = await client.call_tool("add_card", {"title": "Port {item}", "each": "src"})
        assert rest.content[0].text == "port-src-c-py"
        listed = await client.call_tool("add_card", {"title": "Do {item}", "items": ["x", "y"]})
        assert listed.content[0].text == "do-x\ndo-y"
