"""A project's rules and skills, on their way to a scripted model."""

import json

import pytest

from board.tokens import estimate_tokens
from fleet.briefing import skills
from fleet.text_files import read_text
from mcp_servers.hidden_characters import HiddenCharacterFilter
from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_server import bash, call, finish, write


def skill(name, description, text):
    return f"---\nname: {name}\ndescription: {description}\n---\n{text}"


def test_nested_rules_come_with_the_first_touch_of_their_folder(agent):
    agent.folder_rules = {"web": "Web rule.", "web/ui": "UI rule."}
    steps = call("read", path="webs/a"), write("./web/ui/b"), bash("ls web/ui"), finish()
    agent.run(model := ScriptedModel(*steps))
    other, first, second = model.results
    assert first.index("Web rule.") < first.index("UI rule.") and "rule." not in other + second


def test_rules_are_found_in_the_checkout_and_lose_their_hidden_characters(project):
    smuggled = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")
    project.commit({"web/AGENTS.md": "Web rule.", "web/ui/CLAUDE.md": "UI rule."})
    hiding = skill("s", "A\u200b skill", f"Text{smuggled}.")
    project.put({"AGENTS.md": f"Be\u202e kind{smuggled}.", ".agents/skills/s/SKILL.md": hiding})
    project.add("a", steps=[call("skill", name="s"), write("web/ui/a"), finish()])
    said = project.fleet("run")
    assert "AGENTS.md (5)" in said and "SKILL.md (5)" in said
    first = project.server.requests[0]
    system, (loaded, wrote) = first["messages"][0]["content"], project.server.results("a")
    assert "Be kind." in system and "rule." not in system
    assert loaded == "Text." and "Web rule." in wrote and "UI rule." in wrote
    assert estimate_tokens(json.dumps([first["tools"], system])) < 1800


def test_skills_are_named_in_the_prefix_and_loaded_on_demand(agent):
    agent.put(
        {
            ".agents/skills/db/SKILL.md": skill("migrate", "Use when: a table changes", "Step 1."),
            ".agents/skills/db/notes/more.md": "Step 2.",
            ".claude/skills/pdf/SKILL.md": skill("pdf", ">\n  Reads\n  PDFs", "Poppler."),
            ".claude/skills/bare/SKILL.md": "# Has no front matter\nText.",
            ".claude/skills/empty/SKILL.md": "",
            "../own skills/mine/SKILL.md": skill("mine", "My own", "Mine."),
            "../own skills/pdf/SKILL.md": skill("pdf", "Overridden", "No."),
            "README.md": "Not part of a skill.",
        }
    )
    names = ["migrate", "migrate/notes/more.md", "migrate/../../../README.md", "pfd"]
    agent.run(model := ScriptedModel(*(call("skill", name=name) for name in names), finish()))
    assert "empty/SKILL.md is left out" in agent.notices
    assert "- bare: Has no front matter\n" in model.system
    listed = "- migrate: Use when: a table changes\n- mine: My own\n- pdf: Reads PDFs"
    assert listed in model.system and "Step 1" not in model.system
    loaded, more, outside, unknown = model.results
    assert loaded.startswith("Step 1.") and "migrate/notes/more.md" in loaded
    assert more == "Step 2." and "no such file" in outside and "Did you mean 'pdf'" in unknown


def test_emoji_and_persian_keep_their_joiners():
    sieve, text = HiddenCharacterFilter(), "⚠\ufe0f 👩\u200d💻 می\u200cشود"
    assert sieve.value({"a": [text]}, "x") == {"a": [text]} and not sieve.notices
    assert sieve.value({"a": ["a\u200db é\u200d\u200c"]}, "x") == {"a": ["ab é"]}


@pytest.mark.parametrize(
    ("fields", "description"),
    [
        ("description: Use when: a\n  table changes", "Use when: a table changes"),
        ("description:\n  Use when: needed", "Use when: needed"),
        ("description: >-\n  Two\n  lines\nargument-hint: [a] [b]", "Two lines"),
        ('description: "Quoted"\nhint: a: b', "Quoted"),
        ("description: Reads.\nwhen_to_use: For PDFs.", "Reads. For PDFs."),
        ("metadata:\n  description: Not this", "First line."),
        ("", "First line."),
        ("description: D\ndisable-model-invocation: yes", None),
        ("hint: a: b\ndisable-model-invocation: true # it deploys", None),
    ],
)
def test_a_skills_front_matter(agent, fields, description):
    agent.put({".claude/skills/s/SKILL.md": f"---\n{fields}\n---\nFirst line.\nMore."})
    found = skills.of_checkout(agent.project.checkout, read_text).get("s")
    assert (found and found.description) == description
