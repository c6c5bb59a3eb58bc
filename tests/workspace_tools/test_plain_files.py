"""A symlink that appears after a path was checked leads the file tools nowhere."""

import sys

import pytest

from mcp_servers.workspace import server
from tests.support.project import Scratch
from tests.support.tool_calls import tools_in


@pytest.mark.parametrize(
    ("swapped", "tool", "arguments"),
    [
        ("d", "read", {"path": "d"}),
        ("d", "read", {"path": "d/secret"}),
        ("d/secret", "read", {"path": "d/secret"}),
        ("d", "write", {"path": "d/new/file", "content": "x"}),
        ("d", "edit", {"path": "d/secret", "old": "hidden", "new": "x"}),
    ],
)
async def test_a_swapped_symlink_is_not_followed(tmp_path, monkeypatch, swapped, tool, arguments):
    Scratch(tmp_path, None).put({"project/d/secret": "mine", "outside/d/secret": "hidden"})
    project, outside, locate = tmp_path / "project", tmp_path / "outside", server.locate

    def locate_and_swap(*args, **options):
        found = locate(*args, **options)
        (project / swapped).rename(tmp_path / "away")
        (project / swapped).symlink_to(outside / swapped)
        return found

    monkeypatch.setattr(server, "locate", locate_and_swap)
    async with tools_in(project) as call:
        assert (await call(tool, **arguments)).is_error
    assert [file.read_text() for file in (outside / "d").iterdir()] == ["hidden"]


async def test_python_runs_an_edit_that_keeps_the_files_size_and_time(tmp_path):
    (project := tmp_path / "project").mkdir()
    show = f"touch -t 202001010000 a.py; {sys.executable} -E -c 'import a; print(a.WORD)'"
    async with tools_in(project) as call:
        await call("write", path="a.py", content="WORD = 'old'\n")
        assert "old" in (await call("bash", command=show)).text
        await call("edit", path="a.py", old="old", new="new")
        assert "new" in (await call("bash", command=show)).text
