"""The map of the repository in the shared prefix."""

import pytest

from board.tokens import estimate_tokens
from fleet.briefing import parsing
from fleet.briefing.repo_map import repo_map
from fleet.briefing.symbols import Symbols, symbols_in
from mcp_servers.languages import language_of
from tests.support.scripted_server import finish, write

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


@pytest.mark.smoke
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
