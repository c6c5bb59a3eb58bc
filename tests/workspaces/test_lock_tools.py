"""The versions that a lock file pins, and which of them a merge must keep."""

import json

import pytest

from fleet.workspaces.lock_tools import lost_pins, pins_in, tool_for

COMMIT = "a" * 40


def packages(**sources):
    return "".join(
        f'[[package]]\nname = "{name}"\nversion = "1.0"\n{source and f"source = {source}"}\n'
        for name, source in sources.items()
    )


NPM = {"": {"version": "9"}, "own": {"version": "9"}, "node_modules/own": {"link": True}}
NPM |= {"node_modules/x/node_modules/@s/a": {"version": "1.0"}}


@pytest.mark.parametrize(
    ("path", "text", "pins"),
    [
        ("uv.lock", packages(a='{ registry = "r" }', own='{ editable = "." }'), ["a 1.0"]),
        ("poetry.lock", packages(a="", own='{ type = "directory" }'), ["a 1.0"]),
        ("x/Cargo.lock", packages(a=f'"git+r#{COMMIT}"', own=""), [f"a {COMMIT}"]),
        ("package-lock.json", json.dumps({"packages": NPM}), ["@s/a 1.0"]),
        ("package-lock.json", '{"dependencies": {"a": {"version": "1.0"}}}', ["a 1.0"]),
        ("pnpm-lock.yaml", "  '@s/a@1.0(b@2)':\n  /b@2:\n  own@file:x:\n", ["@s/a 1.0", "b 2"]),
        ("yarn.lock", '"@s/a@^1", "@s/a@1":\n  version "1.0"\n', ["@s/a 1.0"]),
        ("yarn.lock", '"a@npm:1":\n  version: 1.0\n"o@workspace:.":\n  version: 0\n', ["a 1.0"]),
        ("go.sum", "a v1.0 h1:x", []),
        ("uv.lock", "<<<<<<<", []),
        ("package-lock.json", "[]", []),
    ],
)
def test_the_pins_leave_out_the_projects_own_packages(path, text, pins):
    assert sorted(map(" ".join, pins_in(path, text.encode()))) == pins


@pytest.mark.parametrize(
    ("base", "theirs", "own", "result", "lost"),
    [
        ("a1", "a1 b1", "a1 c1", "a1 b1 c1", ""),
        ("a1", "a1 b1", "a1 c1", "a2 b1 c1", "a1"),
        ("a1", "a1 b1", "a1 c1", "a1 b2 c1", "b1"),
        ("a1", "a1 b1", "a1 c1", "a1 b1 c2", ""),
        ("a1", "a1 b1", "a2", "a1 b1", "a2"),
        ("a1", "a1 b1", "a2", "a1 a2 b1", ""),
        ("a1", "a1 b1", "", "a1 b1", ""),
        ("a1", "a1 b1", "a1 b2", "a1 b1", ""),
    ],
)
def test_which_versions_a_merge_has_lost(base, theirs, own, result, lost):
    sides = [set(map(tuple, side.split())) for side in (base, theirs, own, result)]
    assert list(map("".join, lost_pins(*sides))) == lost.split()


def test_a_tool_runs_in_its_lock_files_folder():
    tool = tool_for("-a b/go.sum")
    assert tool.command_for("-a b/go.sum").startswith("cd './-a b' && go ")
    assert tool.written_with("-a b/go.sum") == {"-a b/go.sum", "-a b/go.mod"}
