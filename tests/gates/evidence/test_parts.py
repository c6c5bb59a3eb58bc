"""Files that hold both sides."""

import json

import pytest

from fleet.gates.evidence import parts

PROJECT = '[project]\ndependencies = [{}]\n\n[tool.pytest.ini_options]\naddopts = "{}"\n'
MAKEFILE = "app: {}\n\tcc -o app $^\n\ntest: app\n\t{}\n"
RUST = (
    "fn two() -> u8 {{ {} }}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t() {{ {} }}\n}}\n"
)


def package(dependency, script):
    fields = {"dependencies": {dependency: "1"}, "scripts": {"start": dependency, "test": script}}
    return json.dumps(fields, indent=2) + "\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", PROJECT.format),
        ("sub/Makefile", MAKEFILE.format),
        ("src/lib.rs", RUST.format),
        ("package.json", package),
    ],
)
def test_a_file_gets_the_code_of_one_text_and_the_tests_of_the_other(path, text):
    assert parts.crossed(path, text("new", "new"), text("old", "old"), ()) == text("new", "old")
    assert parts.judging(path, text("new", "x"), ()) == parts.judging(path, text("old", "x"), ())
    assert parts.has_other_code(path, text("old", "x"), text("new", "x"), ())
    assert not parts.has_other_code(path, text("x", "old"), text("x", "new"), ())


@pytest.mark.parametrize(
    ("rule", "judges"),
    [
        ("unit:\n\t./run", True),
        ("PYTEST = true", True),
        ("SHELL := true", True),
        (".IGNORE:", True),
        ("export MAKEFLAGS += -i", True),
        ("gate:\n\t./run", True),
        (".PHONY: test", False),
        ("LATEST = 3", False),
        ("checksums:\n\tsha256sum *", False),
        ("discover:\n\tls", False),
        ("SOURCES = a.c \\\ntest.c", False),
    ],
)
def test_which_rules_of_a_makefile_judge(rule, judges):
    assert parts.judging("Makefile", f"{rule}\n", {"gate"}) == ([rule] if judges else [])


def test_settings_that_only_one_text_has_are_added_or_removed():
    bare, both = '[project]\nname = "a"', '[project]\nname = "a"\n[tool.mypy]\nstrict = true\n'
    assert parts.crossed("pyproject.toml", bare, both, ()) == both
    assert parts.crossed("pyproject.toml", both, bare, ()) == f"{bare}\n"


@pytest.mark.parametrize("damaged", ["", "{", "[1]", '{"scripts": 3}'])
def test_a_damaged_package_has_no_test_side(damaged):
    assert parts.judging("package.json", damaged, ()) == []
