"""`fleet add --from-comments`, with a scripted model."""

import json
import subprocess

import pytest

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


@pytest.mark.parametrize(
    ("comment", "other"),
    [
        ("# TODO(fleet): sort\n", "# TODO(fleet): sort by date\n"),
        ("x = 1  // sort AI!\r\n", "// then sort AI!\r\n"),
        ("/** AI! a.*[b]{1}|(c?)\\d^$ */\n", "/** AI! ab */\n"),
        ("{/* AI! sort é */}\n", 's = "/* AI! sort é */"\n'),
        ("<!--TODO(fleet): sort-->\n", "TODO(fleet): sort\n"),
    ],
)
def test_a_check_is_for_its_own_comment_and_for_no_other_with_its_words(project, comment, other):
    project.commit({"a": f"{comment}\n{other}"})
    project.fleet("add", "--from-comments")
    (check,) = json.loads(project.fleet("list", "--json"))[0]["verify"]
    for text, code in ((comment, 1), (other, 0)):
        project.put({"a": text})
        done = subprocess.run(
            ["sh", "-c", check], cwd=project.root, capture_output=True, check=False
        )
        assert (done.returncode, done.stderr) == (code, b"")


def test_a_check_finds_its_comment_in_a_file_that_is_not_utf8(project):
    (project.root / "a.py").write_bytes("# TODO(fleet): vérifier la durée\n".encode("cp1252"))
    project.git("add", "a.py")
    project.git("commit", "-qm", "Ask")
    project.fleet("add", "--from-comments")
    (check,) = json.loads(project.fleet("list", "--json"))[0]["verify"]
    assert subprocess.run(["sh", "-c", check], cwd=project.root, check=False).returncode == 1


def test_comments_with_one_first_line_each_say_what_they_ask(project):
    project.commit({"a.py": "# TODO(fleet):\n# Sort\nx = 1\n# TODO(fleet):\n# Cache\n"})
    project.fleet("add", "--from-comments")
    (card,) = json.loads(project.fleet("list", "--json"))
    assert "Sort\n\nCache" in card["body"]


def test_the_card_lands_only_once_the_comment_is_gone(project):
    project.commit({"a.py": "# TODO(fleet): Don't crash\n"})
    project.fleet("add", "--from-comments")
    steps = [write("b.py"), finish(), bash("echo pass > a.py"), finish()]
    project.server.scripts["Don't crash"] = steps
    project.fleet("run")
    assert project.text("a.py") == "pass"
