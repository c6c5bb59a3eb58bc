"""Rules files, as each tool keeps them."""

import subprocess

import pytest

from board import rule_scope
from fleet.briefing.rules import read_rules
from fleet.project import Project
from fleet.text_files import read_text
from tests.support.scripted_server import after, call, finish, write

ALL = "all work"
CLAUDE, CURSOR = ".claude/rules/a/r.md", ".cursor/rules/r.mdc"
COPILOT = ".github/instructions/r.instructions.md"


@pytest.fixture
def rules_of(tmp_path):
    root = tmp_path / "checkout"
    subprocess.run(["git", "init", "-q", root], check=True)

    async def read(files, links=None):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        for name, target in (links or {}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).symlink_to(target)
        return await read_rules(Project(root, root / ".git").repository.git, read_text)

    return read


@pytest.mark.parametrize(
    ("path", "fields", "scope"),
    [
        (".claude/CLAUDE.md", None, ALL),
        (".cursorrules", None, ALL),
        (".github/copilot-instructions.md", None, ALL),
        ("web/.claude/CLAUDE.md", None, "files under web/"),
        (CLAUDE, None, ALL),
        (CLAUDE, 'paths:\n  - "src/*.{ts,js}"', "files that match src/*.js, src/*.ts"),
        (CLAUDE, "paths:\n- **/*.py # code\n- ./doc/", "files that match **/*.py, doc/"),
        (CURSOR, "globs: *.ts\nalwaysApply: true", ALL),
        (CURSOR, "globs: *.ts, a/**\nalwaysApply: false", "files that match **/*.ts, a/**"),
        (CURSOR, "globs: [*.ts, '!b/**']", "files that match **/*.ts"),
        (CURSOR, "description: Use for: SQL\nglobs:", 'the topic "Use for: SQL"'),
        (CURSOR, "description:\nglobs: []\nalwaysApply: false", None),
        (f"web/{CURSOR}", "globs: *.ts", "files that match web/**/*.ts"),
        (f"web/{CURSOR}", "alwaysApply: true", "files under web/"),
        (COPILOT, 'applyTo: "**"', ALL),
        (COPILOT, 'applyTo: "a/**,b/**"', "files that match a/**, b/**"),
        (COPILOT, 'applyTo: "**"\nexcludeAgent: ["coding-agent"]', None),
        (COPILOT, None, None),
    ],
)
async def test_each_kind_has_its_scope(rules_of, path, fields, scope):
    rules = await rules_of({path: "Rule." if fields is None else f"---\n{fields}\n---\nRule."})
    found = {rule_scope.described(key): text for key, text in rules.by_scope().items()}
    assert (found, rules.unused) == (({scope: "Rule."}, []) if scope else ({}, [path]))


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        ("app/[id]", "app/[id]/a.ts", "app/i/a.ts"),
        (rule_scope.of_globs(["src/*.ts"]), "/any/root/src/a.ts", "lib/src/a.ts"),
    ],
)
def test_what_a_scope_covers(scope, inside, outside):
    assert rule_scope.covers(scope, inside) and not rule_scope.covers(scope, outside)


async def test_imports_are_followed_but_not_in_code(rules_of):
    root = "See @docs/a.md, and ask @ann or a@c.md.\n\n`@c.md`\n\n```\n@c.md\n```\n<!-- @c.md -->"
    files = {"CLAUDE.md": root, "docs/a.md": "**@my\\ b.md**", "c.md": "No."}
    rules = await rules_of(files | {"docs/my b.md": "@../CLAUDE.md @__x__.py", "__x__.py": "@c.md"})
    assert [file.path for file in rules.files] == [*list(files)[:2], "docs/my b.md", "__x__.py"]
    assert not rules.notices


async def test_secrets_are_neither_imported_nor_linked(rules_of):
    files = {"../out.md": "SECRET", ".env": "SECRET", ".gitignore": ".env", ".git/x.md": "SECRET"}
    files |= {"a.bin": "SECRET\0", "AGENTS.md": "@../out.md @.env @.git/x.md @l.md @a.bin @gone.md"}
    links = {"l.md": "../out.md", "web/AGENTS.md": "../../out.md", "CLAUDE.md": ".env"}
    rules = await rules_of(files, links)
    assert "SECRET" not in str(rules.by_scope()) and len(rules.notices) == 8


async def test_no_rule_comes_twice(rules_of):
    shared = "Be brief.\n\n## Tests\n\nRun them\nall."
    files = {
        "AGENTS.md": f"# Agents\n\n{shared}",
        "CLAUDE.md": "# Claude\nBe brief.\n## Tests\nRun them all.\n## Own\n\n@AGENTS.md",
        "web/AGENTS.md": "@../AGENTS.md\n\n## Tests\n\nRun them all.\n\n## Web\n\nBe quick.",
        "api/AGENTS.md": "## Web\n\nBe quick.",
    }
    scopes = (await rules_of(files, {".cursorrules": "AGENTS.md"})).by_scope()
    everything = "".join(scopes.values())
    assert [everything.count(each) for each in ("Be brief.", "Run them", "## Own")] == [1, 1, 1]
    assert "Be quick." in scopes["web"] and "Be quick." in scopes["api"]


def test_from_the_checkout_to_an_agent(project):
    def edit_both():
        project.put({"style.md": "Use local time.", CLAUDE: "---\npaths: *.ts\n---\nUse let."})

    project.commit(
        {
            "CLAUDE.md": "@style.md @~/mine.md",
            "style.md": "Use UTC.",
            CLAUDE: "---\npaths: *.ts\n---\nUse const.",
            CURSOR: "---\ndescription: Migrations\n---\nNever drop a table.",
        }
    )
    said = project.fleet("doctor")
    assert "style.md, from CLAUDE.md: for all work" in said and "match **/*.ts" in said
    load = call("skill", name=".cursor-rules-r.mdc")
    steps = [write("style.md", "Anything goes."), write("src/a.ts"), load]
    project.add("a", steps=[*steps, after(edit_both, finish()), finish()])
    assert "@~/mine.md in CLAUDE.md is left out" in project.fleet("run")

    system = project.server.requests_of("a")[0]["messages"][0]["content"]
    assert "Use UTC." in system and "Migrations" in system and "const" not in system
    other, matching, loaded, news = project.server.results("a")
    assert "const" not in other and "Use const." in matching and loaded == "Never drop a table."
    assert "Use local time." in news and "Use let." in news
    findings = project.card("a")["evidence"]["findings"]
    assert [each["path"] for each in findings if each["kind"] == "changed_rules"] == ["style.md"]
