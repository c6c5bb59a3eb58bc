"""Crosses a file that holds both sides, such as a manifest with a test script. No I/O."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

# The name of a script, a target or a variable that judges.
JUDGING_NAME = re.compile(
    r"(?<!la)test|check(?!out|sum)|lint|verify|accept|(?<!dis)(?<!re)cover|expect|golden"
    r"|(?<![a-z])(spec|ci|types?|unit|e2e|integration|smoke)(?![a-z])",
    re.IGNORECASE,
)
# These can make every recipe succeed.
_MAKE_SETTINGS = ("SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", ".ONESHELL")
_TOOLS = "pytest|coverage|tox|nox|ruff|flake8|mypy|pyright|basedpyright|pylint|ty"
_JUDGING_TABLE = re.compile(rf"\[+(tool[.:])?({_TOOLS}|hatch\.envs\.\w*test)[].:-]")
_JUDGING_KEYS = ("jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig")
_TABLE = re.compile(r"(?m)^(?=\[+[\w.:\"' *-]+\]+ *(?:#.*)?\r?$)")
# A target or a variable, with the lines that belong to it.
_RULE = re.compile(r"(?m)(?<!\\\n)^(?=[^\s#])")
_RULE_NAME = re.compile(r"(?:export +|@)?([\w./%$(){}-]+)[^:=\n]*[:=]")
_RUST_TESTS = re.compile(r"(?ms)(^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*mod \w+ \{\r?$.*?^\}\r?\n?)")

# Splits a text into pieces, and says of each whether it judges. `named` are the checks' words.
_Splitter = Callable[[str, Collection[str]], list[tuple[str, bool]]]


def _tables(text: str, _: Collection[str]) -> list[tuple[str, bool]]:
    return [(piece, bool(_JUDGING_TABLE.match(piece))) for piece in _TABLE.split(text)]


def _rules(text: str, named: Collection[str]) -> list[tuple[str, bool]]:
    pieces = ((piece, _RULE_NAME.match(piece)) for piece in _RULE.split(text))
    return [(piece, name is not None and _judges(name[1], named)) for piece, name in pieces]


def _rust(text: str, _: Collection[str]) -> list[tuple[str, bool]]:
    return [(piece, number % 2 == 1) for number, piece in enumerate(_RUST_TESTS.split(text))]


def _judges(name: str, named: Collection[str]) -> bool:
    return name in named or name in _MAKE_SETTINGS or bool(JUDGING_NAME.search(name))


def _splitter(path: str) -> _Splitter | None:
    name = path.rpartition("/")[2].lower()
    if name in ("pyproject.toml", "setup.cfg"):
        return _tables
    if name in ("makefile", "gnumakefile", "justfile") or name.endswith(".mk"):
        return _rules
    return _rust if name.endswith(".rs") else None


def _is_package_json(path: str) -> bool:
    return path.rpartition("/")[2] == "package.json"


def has_both_sides(path: str) -> bool:
    return _is_package_json(path) or _splitter(path) is not None


def judging(path: str, text: str, named: Collection[str]) -> list[str]:
    """The pieces of the file that are on the test side."""
    if split := _splitter(path):
        return [piece.rstrip() for piece, judges in split(text, named) if judges]
    package = _package(text)
    scripts = (f"{k}: {v}" for k, v in package["scripts"].items() if _judges(k, named))
    return [*scripts, *(json.dumps(package[key]) for key in _JUDGING_KEYS if key in package)]


def has_other_code(path: str, old: str, new: str, named: Collection[str]) -> bool:
    """Whether the texts differ outside the test side, in more than their layout."""
    return crossed(path, old, "", named).split() != crossed(path, new, "", named).split()


def crossed(path: str, code: str, tests: str, named: Collection[str]) -> str:
    """The text of `code`, with the test side of `tests`."""
    if not (split := _splitter(path)):
        return _crossed_package(code, tests, named)
    theirs = [piece.rstrip("\r\n") + "\n" for piece, judges in split(tests, named) if judges]
    pieces = []
    for piece, judges in split(code, named):
        # In the same places, since the order matters in a Makefile.
        pieces.append((theirs.pop(0) if theirs else "") if judges else piece)
    text = "".join(pieces)
    return "".join([text, "\n" if text[-1:] not in "\n" and theirs else "", *theirs])


def _package(text: str) -> dict[str, Any]:
    try:
        package = dict(json.loads(text))
        return {**package, "scripts": dict(package.get("scripts", {}))}
    except (ValueError, TypeError, RecursionError):
        return {"scripts": {}}


def _crossed_package(code: str, tests: str, named: Collection[str]) -> str:
    ours, theirs = _package(code), _package(tests)

    def mixed(own: dict[str, Any], other: dict[str, Any], judges: Callable[[str], bool]) -> Any:
        sources = ((key, other if judges(key) else own) for key in {**own, **other})
        return {key: source[key] for key, source in sources if key in source}

    ours["scripts"] = mixed(ours["scripts"], theirs["scripts"], lambda key: _judges(key, named))
    indent = found[1] if (found := re.search(r'\n([ \t]+)"', code)) else None
    text = json.dumps(
        mixed(ours, theirs, _JUDGING_KEYS.__contains__), indent=indent, ensure_ascii=False
    )
    return text + code[len(code.rstrip()) :]
