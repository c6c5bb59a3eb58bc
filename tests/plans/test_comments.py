"""`fleet add --from-comments`, with a scripted model."""

import json

from tests.support.scripted_server import bash, finish, write

FILES = {
    "a.py": 'x = 1  # TODO(fleet): Name it\n# like the others\n\ns = " # TODO(fleet): a string"\n',
    "b c.ts": "// Sort these\n// by date AI!\n/* AI! Cache it's result */\n// We use OpenAI!\n",
    "README.md": "# AI!\nWrite `TODO(fleet): text`.\n<!-- TODO(fleet): -->\n",
}


def test_each_comment_becomes_a_card_with_its_place(project):
    project.commit(FILES)
    project.put({"new.py": "# AI! Not committed\n"})
    assert "Would add 3 cards" in project.fleet("add", "--from-comments", "--dry-run")
    said = project.fleet("add", "--from-comments")
    assert "until committed on trunk/é (1): new.py:1" in said and "README.md:3" in said
    cards = json.loads(project.fleet("list", "--json"))
    titles = ["Name it like the others", "Sort these by date", "Cache it's result"]
    assert [card["title"] for card in cards] == titles and "b c.ts:2" in cards[1]["body"]
    project.commit({"a.py": "\n" + FILES["a.py"]})
    assert "Added 0 cards, updated 1" in project.fleet("add", "--from-comments")


def test_the_card_lands_only_once_the_comment_is_gone(project):
    project.commit({"a.py": "# TODO(fleet): Don't crash\n"})
    project.fleet("add", "--from-comments")
    steps = [write("b.py"), finish(), bash("echo pass > a.py"), finish()]
    project.server.scripts["Don't crash"] = steps
    project.fleet("run")
    assert project.text("a.py") == "pass"
