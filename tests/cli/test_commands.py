"""The commands that need no run, and what they make of bad input."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest

from tests.support.project import FLEET, Scratch
from tests.support.scripted_server import finish, write


@pytest.mark.smoke
def test_add_prints_the_id_alone_from_any_folder(project):
    (project.root / "deep").mkdir()
    below = Scratch(project.root / "deep", project.server)
    assert below.fleet("add", "Parse the héader") == "parse-header\n"
    assert (
        project.fleet("add", "Parse the header", "--body-file", "-", stdin=b"\xef\xbb\xbfa\r\nb")
        == "parse-header-2\n"
    )
    assert project.card("parse-header-2")["body"] == "a\nb"
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (["edit", "parse", "--after", "docs"], 2, "parse -> docs -> parse"),
        (["add", "x", "--id", "x", "--after", "x"], 2, "x -> x"),
        (["add", "x", "--after", "prase"], 2, "Did you mean 'parse'"),
        (["show", "dosc"], 2, "Did you mean 'docs'"),
        (["run", "dosc"], 2, "Did you mean 'docs'"),
        (["add", "x", "--id", "PARSE"], 2, "taken"),
        (["add", "x", "--id", "../x"], 2, "letters, digits"),
        (["add", " "], 2, "title is empty"),
        (["add", "two\nlines"], 2, "several lines"),
        (["add", "caf\udce9"], 2, "UTF-8"),
        (["add", "x", "--verify", ""], 2, "empty check"),
        (["add", "x", "--model", "defualt"], 2, "Did you mean 'default'"),
        (["add", "x", "--body-file", "absent"], 2, "Cannot read absent"),
        (["run", "--jobs", "0"], 2, "from 1 up"),
        (["edit", "parse"], 2, "Nothing to change"),
        (["rm", "parse"], 1, "needed by docs"),
        (["retry", "parse"], 1, "failed or cancelled"),
        (["answer", "parse", "yes"], 1, "blocked"),
        (["open", "parse"], 1, "no work yet"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(project, args, code, said):
    project.add("parse")
    project.add("docs", "--after", "parse")
    before = project.fleet("list", "--json")
    assert said in project.fleet(*args, code=code)
    assert project.fleet("list", "--json") == before


def test_edit_changes_only_what_is_named(project):
    project.add("a")
    project.add("b", "--after", "a", "--verify", "true", "--priority", "2", "--review")
    project.fleet("edit", "a", "--id", "first", "--draft")
    assert project.card("b")["reason"] == "waits for first (draft)"
    project.fleet("edit", "b", "--title", "New", "--after", "", "--no-review")
    card = project.card("b")
    assert [card[key] for key in ("title", "after", "verify", "priority", "review")] == [
        "New",
        [],
        ["true"],
        2,
        False,
    ]


def test_an_agent_hears_of_an_edit_to_its_card(project):
    project.configure("[limits]\nturns = 1")
    project.add("a", steps=[write("a"), finish()])
    project.fleet("run", code=1)
    project.fleet("edit", "a", "--body", "Now in green.")
    project.fleet("retry", "a")
    project.fleet("run")
    assert "Now in green." in project.server.requests[-1]["messages"][-1]["content"]


def test_a_removed_cards_work_is_kept_and_its_namesake_starts_clean(project):
    project.add("a", "--review", steps=[write("old"), finish()])
    project.fleet("run", code=3)
    head = project.git("rev-parse", "fleet/cards/a")
    project.fleet("rm", "a")
    project.add("a", steps=[write("new"), finish()])
    project.fleet("run")
    project.fleet("gc")
    assert project.files() == {"README.md", "new"}
    assert head in project.git("for-each-ref", "refs/fleet/archive")


def test_text_stays_text(project):
    title = "[bold]$(touch pwned)[/] \x1b[31m\x07 %s {0}"
    project.server.scripts[title] = [write("a", "\x1b[2J"), finish("\x1b]0;title\x07")]
    project.fleet("add", title, "--id", "a")
    commands = [["run"], ["list"], ["show", "a"], ["log", "a"], ["graph"], ["land"]]
    for said in (project.fleet(*command) for command in commands):
        assert "[bold]$(touch pwned)[/]" in said and "\x1b" not in said and "\x07" not in said
    assert project.card("a")["title"] == title


def test_diff_can_be_applied(project):
    project.add("a", steps=[write("a b", "one\r\n\x1b\n"), finish()])
    project.fleet("run")
    patch = subprocess.run([*FLEET, "diff", "a"], cwd=project.root, capture_output=True, check=True)
    subprocess.run(["git", "apply"], cwd=project.root, input=patch.stdout, check=True)
    assert (project.root / "a b").read_bytes() == b"one\r\n\x1b\n"


def test_graph_shows_levels_and_the_critical_path(project):
    assert "fleet add" in project.fleet("graph")
    project.add("a")
    project.add("b", "--after", "a")
    project.add("c")
    lines = project.fleet("graph").splitlines()
    assert [line.split()[0] for line in lines] == ["Level", "a", "c", "Level", "b", "Critical"]
    assert lines[-1].endswith("a → b")


@pytest.mark.parametrize(
    ("files", "verify", "setup"),
    [
        ({"tests/test_a.py": "", "uv.lock": ""}, ["pytest -q"], ["uv sync --all-extras"]),
        (
            {"package.json": '{"scripts": {"test": "vitest"}}', "pnpm-lock.yaml": ""},
            ["pnpm test"],
            ["pnpm install --no-frozen-lockfile"],
        ),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, None, None),
        ({"Cargo.toml": ""}, ["cargo test"], None),
        ({"go.mod": "", "go.sum": ""}, ["go test ./..."], ["go mod download"]),
        ({"Makefile": "all:\ncheck: all\n", "go.mod": ""}, ["make check"], None),
        ({"Makefile": "lint:\ntest:\ntypes:\n"}, ["make lint", "make types", "make test"], None),
        (
            {
                "pyproject.toml": '[tool.ruff.lint]\n[tool.mypy]\nfiles = "src"\n',
                "uv.lock": 'name = "mypy"\nname = "ruff"\n',
            },
            ["ruff check", "mypy"],
            ["uv sync --all-extras"],
        ),
        ({"mypy.ini": "[mypy]\n", ".venv/bin/mypy": "", ".flake8": ""}, ["mypy ."], None),
        (
            {
                "package.json": '{"scripts": {"lint": ""}, "devDependencies": {"typescript": "5"}}',
                "tsconfig.json": '{"references": []}',
            },
            ["npm run lint", "tsc --build"],
            None,
        ),
        (
            {
                "package.json": '{"devDependencies": {"typescript": "5"}}',
                "tsconfig.json": "{}",
                "yarn.lock": "__metadata:\n",
            },
            ["yarn run tsc --noEmit"],
            ["yarn install"],
        ),
    ],
)
def test_init_detects_the_projects_checks(project, monkeypatch, files, verify, setup):
    monkeypatch.setattr(shutil, "which", lambda name: name == "git")
    project.put(files)
    project.fleet("init")
    written = tomllib.loads((project.root / "fleet.toml").read_text())
    assert (written.get("verify"), written.get("setup")) == (verify, setup)
    assert "already exists" in project.fleet("init", code=1)


def test_outside_a_repository(tmp_path, server):
    assert "git init" in Scratch(tmp_path, server).fleet("add", "x", code=2)


def test_with_no_commit_yet(tmp_path, server):
    empty = Scratch(tmp_path / "empty", server)
    empty.root.mkdir()
    empty.git("init", "-q")
    empty.add("a")
    assert "no commit yet" in empty.fleet("run", code=2)


@pytest.mark.parametrize("version", ["2.34.1", None])
def test_a_git_that_is_too_old_or_missing(project, tmp_path, version):
    (programs := tmp_path / "bin").mkdir()
    if version:
        (programs / "git").write_text(f"#!/bin/sh\necho git version {version}\n")
        (programs / "git").chmod(0o755)
    env = {**os.environ, "PATH": str(programs)}
    done = subprocess.run(
        [*FLEET, "list"], cwd=project.root, env=env, capture_output=True, text=True, check=False
    )
    assert (
        done.returncode == 2
        and "Install git 2.38" in done.stderr
        and "Traceback" not in done.stderr
    )


def test_help_opens_with_one_sentence_for_users(project):
    _usage, about, options, *_ = project.fleet("--help").split("\n\n")
    assert about.count(".") == 1
    assert options.startswith("Options:")


def test_version_and_completion(project, monkeypatch):
    assert project.fleet("--version").startswith("fleet 0.")
    project.add("parse")
    for name, value in {
        "_FLEET_COMPLETE": "complete_bash",
        "COMP_WORDS": "fleet show pa",
        "COMP_CWORD": "2",
    }.items():
        monkeypatch.setenv(name, value)
    assert project.elsewhere() == "parse\n"


@pytest.mark.parametrize("args", [["add", "x"], ["list"]])
@pytest.mark.smoke
def test_quick_commands_load_nothing_heavy(project, args):
    project.add("first")
    loaded = project.modules_loaded_by(*args)
    assert "aiosqlite" in loaded and not loaded & {"chardet", "fleet.views.reading"}
    assert (
        loaded & {"mcp", "networkx", "httpx", "httpx2", "rich", "textual", "pydantic", "git"}
        == set()
    )


def test_a_delivery_that_runs_no_check_does_not_load_mcp(project):
    project.add("a")
    project.fleet("run")
    loaded = project.modules_loaded_by("deliver")
    assert "fleet.merge.queue" in loaded and "mcp_types" not in loaded


def test_32_processes_adding_at_once_to_a_new_board_share_no_id(project):
    printed = set(project.at_once(32, "add", "Same"))
    assert len(printed) == 32
    assert printed == {card["id"] for card in json.loads(project.fleet("list", "--json"))}
