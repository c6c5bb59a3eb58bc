"""What an agent is told, and how that is kept within its window. The model is scripted."""

import json
import re
from itertools import pairwise

import pytest

from board.cards import Spec
from board.tokens import estimate_tokens
from fleet.briefing import parsing
from fleet.briefing.named_files import named_paths
from fleet.briefing.repo_map import repo_map
from fleet.briefing.symbols import Symbols, symbols_in
from mcp_servers.hidden_characters import HiddenCharacterFilter
from mcp_servers.languages import language_of
from tests.support.scripted_server import Step, bash, call, finish, in_order, write

SOURCES = {
    "a.py": "class Shape:\n    def area(self):\n        def inner(): pass\ndef make(): Other()",
    "a.js": "class Shape { area() { const inner = () => 1 } }\nfunction make() { new Other() }",
    "a.ts": "interface Shape { area(): Other }\nexport function make(): void {}",
    "a.go": "package a\ntype Shape struct{}\nfunc (s Shape) area() {}\nfunc make() { Other() }",
    "a.rs": "struct Shape;\nimpl Shape { fn area(&self) {} }\nfn make() { Other::new(); }",
    "A.java": "class Shape { void area() { new Other(); } }\nclass make {}",
    "a.c": "struct Shape { int side; };\nint make(void) { return Other(); }",
    "a.cpp": "class Shape { int area() { return Other(); } };\nint make() { return 1; }",
    "a.rb": "class Shape\n  def area; Other.new; end\nend\nclass Make; end",
}


def system_of(project):
    (system,) = {request["messages"][0]["content"] for request in project.server.requests}
    return system


def last_result(request):
    return request["messages"][-1]["content"]


def read_on(request):
    """Follow the last result's advice."""
    path, offset = re.search(r'read\(path="(\S+)", offset=(\d+)\)', last_result(request)).groups()
    return call("read", path=path, offset=int(offset))


@pytest.mark.parametrize("name", SOURCES)
def test_each_language_gives_its_symbols(name):
    symbols = symbols_in(language_of(name), SOURCES[name].encode())
    assert [each.lower() for each in symbols.top] == ["shape", "make"]
    assert symbols.members == ["area"] * (name != "a.c") and "Other" in symbols.used


@pytest.mark.parametrize("tokens", [60, 200, 1000])
def test_the_map_keeps_to_its_budget_and_to_what_is_referred_to(tokens):
    files = {f"src/m{n}.py": Symbols([f"Lone{n}"], [], ["Engine"]) for n in range(300)}
    shown = repo_map(files | {"src/z/core.py": Symbols(["Rare", "Engine"], [], [])}, tokens)
    assert "src/z/core.py: Engine" in shown and "left out" in shown
    assert tokens * 0.6 < estimate_tokens(shown) <= tokens


def test_the_map_is_the_same_for_every_card_and_a_blob_is_parsed_once(project, monkeypatch):
    parsed = []
    monkeypatch.setattr(parsing, "symbols_in", lambda *a: parsed.append(a[1]) or symbols_in(*a))
    project.commit({"é/shapes.py": SOURCES["a.py"], "empty.go": "", "node_modules/x.js": "var a"})
    project.add("a", steps=[write("new.py", "def fresh(): pass\n"), finish()])
    project.add("child", "--after", "a")
    project.fleet("run")
    assert "é/shapes.py: Shape" in system_of(project)
    assert "fresh" not in system_of(project) and "node_modules" not in system_of(project)
    project.add("later")
    project.fleet("run")
    assert "new.py: fresh" in project.server.requests[-1]["messages"][0]["content"]
    assert len(parsed) == 3


def test_a_short_file_that_a_card_names_comes_with_it(project):
    project.commit({"short.py": "LIMIT = 1\n", "long.py": "x = 'padding'\n" * 400})
    project.add("a", "--body", "Change short.py and long.py, and add absent.py.")
    project.fleet("run")
    opening = project.server.requests[0]["messages"][1]["content"]
    assert (
        "short.py holds this, before your change:\n```\nLIMIT = 1\n```" in opening
        and "padding" not in opening
    )


def test_the_file_that_defines_a_symbol_of_the_card_comes_with_it(project):
    project.commit({"dates.py": "def week_of(day): ...\n"})
    project.add("a", "--body", "Make week_of begin on Monday.")
    project.fleet("run")
    assert "dates.py holds this" in project.server.requests[0]["messages"][1]["content"]


@pytest.mark.parametrize(
    ("spec", "paths"),
    [
        (Spec("Mend load_all, then getUser"), ["io.py", "user.js"]),
        (Spec("Mend `run`"), ["io.py"]),
        (Spec("Mend it", body="It fails in io.run(1)."), ["io.py"]),
        (Spec("Mend load_all", verify=("pytest test_io.py::test_a",)), ["test_io.py", "io.py"]),
        (Spec("Mend load_all in io.py, as new.py does"), ["io.py", "new.py"]),
        (Spec("Run it, and let it run on"), []),
        (Spec("Mend main() and to_text()"), []),
    ],
)
def test_a_card_names_a_symbol_only_if_it_is_written_as_code_and_has_one_definition(spec, paths):
    outline = {
        "io.py": Symbols(["load_all", "run", "main"], ["to_text"], []),
        "user.js": Symbols(["getUser", "main"], [], []),
        "test_io.py": None,
    }
    assert named_paths(spec, outline, inherited={"new.py"}) == paths


def test_an_agent_can_see_all_that_it_has_changed(project):
    project.add("a", steps=[write("README.md"), write("new"), bash("git status -s"), finish()])
    project.fleet("run")
    assert project.server.results("a")[2].split() == ["M", "README.md", "??", "new"]


def test_nested_rules_come_with_the_first_touch_of_their_folder(project):
    project.commit({"web/AGENTS.md": "Web rule.", "web/ui/CLAUDE.md": "UI rule.", "webs/a": ""})
    steps = [call("read", path="webs/a"), write("./web/ui/b"), bash("ls web/ui"), finish()]
    project.add("a", steps=steps)
    project.fleet("run")
    other, first, second = project.server.results("a")
    assert first.index("Web rule.") < first.index("UI rule.")
    assert "rule." not in other + second + system_of(project)


def test_skills_are_named_in_the_prefix_and_loaded_on_demand(project, tmp_path):
    def skill(name, description, text):
        return f"---\nname: {name}\ndescription: {description}\n---\n{text}"

    project.put(
        {
            ".agents/skills/db/SKILL.md": skill(
                "migrate", "Use when: a table changes", "Step one."
            ),
            ".agents/skills/db/notes/more.md": "Step two.",
            ".claude/skills/pdf/SKILL.md": skill("pdf", ">\n  Reads\n  PDFs", "Poppler."),
            ".claude/skills/bare/SKILL.md": "No front matter.",
            "../own skills/mine/SKILL.md": skill("mine", "My own", "Mine."),
            "../own skills/pdf/SKILL.md": skill("pdf", "Overridden", "No."),
        }
    )
    names = ["migrate", "migrate/notes/more.md", "migrate/../../../README.md", "pfd"]
    project.add("a", steps=[*(call("skill", name=name) for name in names), write("a"), finish()])
    assert "bare/SKILL.md is left out" in project.fleet("run")
    listed = "- migrate: Use when: a table changes\n- mine: My own\n- pdf: Reads PDFs"
    assert listed in system_of(project) and "Step one" not in system_of(project)
    text, more, external, unknown, _ = project.server.results("a")
    assert text.startswith("Step one.") and "migrate/notes/more.md" in text
    assert more == "Step two." and "no such file" in external and "Did you mean 'pdf'" in unknown
    assert (
        estimate_tokens(json.dumps([project.server.requests[0]["tools"], system_of(project)]))
        < 1700
    )


def test_hidden_characters_are_taken_out_and_the_user_is_told(project):
    smuggled = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")
    skill = f"---\ndescription: A\u200b skill\n---\nText{smuggled}."
    project.put({"AGENTS.md": f"Be\u202e kind{smuggled}.", ".agents/skills/s/SKILL.md": skill})
    project.add("a", steps=[call("skill", name="s"), write("a"), finish()])
    said = project.fleet("run")
    assert "AGENTS.md (5)" in said and "SKILL.md (5)" in said
    assert "Be kind." in system_of(project) and project.server.results("a")[0] == "Text."


def test_emoji_and_persian_keep_their_joiners():
    sieve, text = HiddenCharacterFilter(), "⚠\ufe0f 👩\u200d💻 می\u200cشود"
    assert sieve.value({"a": [text]}, "x") == {"a": [text]} and not sieve.notices
    assert sieve.value({"a": ["a\u200db é\u200d\u200c"]}, "x") == {"a": ["ab é"]}


def test_long_output_keeps_its_ends_and_can_be_paged_through(project):
    project.commit({".gitignore": "build/\n"})
    steps = [
        bash("seq 100000"),
        read_on,
        bash("printf 'a%.0s' $(seq 20000); printf MIDDLE; printf 'z%.0s' $(seq 20000)"),
        read_on,
        bash("mkdir build; printf 'needle(\\nnext' | tee build/made > kept"),
        call("search", pattern="needle("),
        finish(),
    ]
    project.add("a", steps=steps)
    project.fleet("run")
    ends, middle, one_line, its_middle, _, found = project.server.results("a")
    head = ends.partition("\n[…")[0]
    assert ends.startswith("1\n2\n") and ends.endswith("\n100000")
    assert middle.startswith(f"{len(head.split())}\n") and "of 100000" in middle
    assert "MIDDLE" not in one_line and "MIDDLE" in its_middle
    assert found == "kept\n1:needle(\n2-next"

    outputs = project.root / ".git/fleet/outputs"
    project.fleet("gc", "--older-than", "1")
    assert len(list(outputs.iterdir())) == 2
    project.fleet("gc", "--older-than", "0")
    assert not list(outputs.iterdir())


def long_card(turns):
    steps = [
        write(f"f{n}.txt", f"text {n} " * 60) if n % 2 else bash(f"seq {n}000 {n}400")
        for n in range(1, turns)
    ]
    return [*steps, finish()]


@pytest.mark.slow
def test_sixty_turns_fit_a_window_of_8192_tokens(project):
    server = project.server
    server.window = server.models[0]["max_model_len"] = 8192
    server.scripts["summary"] = [Step(text="Notes so far.", finish_reason="stop")]
    body = "Every word of this body must stay. " * 10
    steps = in_order(call("ask", question="Which colour?"), *long_card(59))
    project.add("a", "--body", body, steps=steps)
    project.fleet("run", code=3)
    project.fleet("answer", "a", "Ultramarine, please")
    project.fleet("run")

    requests = [request["messages"] for request in server.requests_of("a")]
    assert len(requests) == 60 and not server.overflows
    for messages in map(json.dumps, requests[1:]):
        assert body.strip() in messages and "Which colour?" in messages
        assert "Ultramarine, please" in messages
    kinds = [event["how"] for event in project.events("a", "compacted")]
    rewrites = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests))
    assert kinds[0] == "pruned" and "summarised" in kinds and rewrites == len(kinds) <= 12
    assert "Notes so far." in requests[-1][1]["content"]
    assert "its older turns" in project.fleet("log", "a")

    cut = re.findall(r"output:\w+", json.dumps(requests))
    kept = [
        project.fleet("mcp", "call", "read", json.dumps({"path": path}))
        for path in (cut[0], cut[-1])
    ]
    assert "2000\n2001\n" in kept[0] and kept[1].strip()


@pytest.mark.slow
def test_an_overflow_compacts_and_summaries_go_to_the_small_model(project):
    server = project.server
    server.window = 5000  # and it claims more
    server.scripts["summary"] = [Step(status=400, text="No."), Step(text="Notes.")]
    project.configure(f'[models.small]\nbase_url = "{server.url}"\nmodel = "little"')
    project.add("a", steps=in_order(*long_card(30)))
    project.fleet("run")
    assert server.overflows and len(server.requests_of("a")) == 30
    assert {request["model"] for request in server.requests_of("summary")} == {"little"}
    assert "Your last calls were" in server.requests_of("a")[-1]["messages"][1]["content"]


@pytest.mark.slow
def test_a_compacted_conversation_resumes_as_it_was(project):
    project.server.window = project.server.models[0]["max_model_len"] = 8192
    project.server.scripts["summary"] = [Step(text="Notes.")]
    project.add("a", steps=in_order(*long_card(16)[:-1], call("ask", question="Well?"), finish()))
    project.fleet("run", code=3)
    assert project.events("a", "compacted")
    project.fleet("answer", "a", "Yes")
    project.fleet("run")
    before, after = (request["messages"] for request in project.server.requests_of("a")[-2:])
    assert after[: len(before)] == before
