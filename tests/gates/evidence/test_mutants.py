"""Each changed function, put back or emptied."""

import pytest

from fleet.gates.evidence.mutants import mutants
from mcp_servers.languages import language_of

TWO = "def a():\n    return {}\n\nclass B:\n    def c(self):\n        return {}\n"
GO = "package p\nfunc (a *A) N() int {{ return {} }}\nfunc (b B) N() int {{ return {} }}\n"
RUST = "impl A {{ fn n() -> u8 {{ {} }} }}\nimpl B {{ fn n() -> u8 {{ {} }} }}\n"
PROPERTY = "class A:\n  def x(self):\n    return 1\n  def x(self, value):\n    self.v = value\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (
            "a.py",
            TWO.format(1, 2),
            TWO.format(3, 4),
            {"a": TWO.format(1, 4), "B.c": TWO.format(3, 2)},
        ),
        ("a.go", GO.format(1, 2), GO.format(3, 2), {"A.N": GO.format(1, 2)}),
        ("a.rs", RUST.format(1, 2), RUST.format(3, 2), {"A.n": RUST.format(1, 2)}),
        ("a.py", "", "def a():\n    return 1\n", {"a": "def a():\n    pass\n"}),
        ("a.js", "", "exports.a = () => 1;", {"exports.a": "exports.a = () => {};"}),
        ("a.rs", "", "fn a() -> u8 { 1 }", {"a": "fn a() -> u8 { todo!() }"}),
        ("a.py", "def a(x):\n  return x\n", 'def a(x: int):\n  "Doc."\n  return x  # why\n', {}),
        ("a.py", "", "def a(): ...\n", {}),
        ("a.py", PROPERTY, PROPERTY + "LIMIT = 1\n", {}),
    ],
)
def test_mutants(path, old, new, expected):
    found = mutants(language_of(path), old.encode(), new.encode())
    assert {each.name: each.source.decode() for each in found} == expected
