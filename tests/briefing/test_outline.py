"""Parsing a project with many files, which happens in other processes."""

import asyncio
import sys

import pytest

from fleet.briefing import parsing
from fleet.briefing.outline import cache_of, fill_cache, outline_of
from fleet.briefing.symbols import Symbols
from fleet.project import Project

COUNT = 2 * parsing.MIN_FILES_PER_PROCESS
EXPECTED = {f"m{n}.py": Symbols([f"é{n}"], [], ["def", "other"]) for n in range(COUNT)}


@pytest.fixture
async def found(project):
    project.commit({f"m{n}.py": f"def é{n}(): other()\n" for n in range(COUNT)})
    found = await Project.find(project.root)
    found.board_folder.mkdir()
    return found


async def outline(found):
    return await outline_of(found.repository, "HEAD", cache_of(found))


async def test_other_processes_parse_the_files_once_for_all_who_ask(found, monkeypatch):
    parse, asked = parsing.parse, []
    monkeypatch.setattr(parsing, "parse", lambda keys, b: asked.extend(keys) or parse(keys, b))
    monkeypatch.setattr(parsing, "symbols_in", None)  # it would fail in this process
    _, files = await asyncio.gather(fill_cache(found), outline(found))
    assert files == {"README.md": None, **EXPECTED} and len(asked) == COUNT


@pytest.mark.parametrize("program", ["false", "no-such-python"])
async def test_if_those_processes_fail_fleet_parses_the_files_itself(found, monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    assert await outline(found) == {"README.md": None, **EXPECTED}
