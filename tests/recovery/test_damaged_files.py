"""Leases, the symbol cache and instruction files that are damaged, odd or huge."""

import json
import os

import pytest

from fleet.briefing.outline import outline_of
from fleet.briefing.skills import find_skills
from fleet.git.command import Git
from fleet.git.repository import Repository
from fleet.git.worktree import Worktree
from fleet.project import Project
from fleet.text_files import read_text
from fleet.workspaces.pool import clear_abandoned

BRANCH = "refs/heads/fleet/cards/a"


async def abandon_worktree(project, lease, branch=BRANCH):
    found = Project(project.root, project.root / ".git")
    project.git("update-ref", branch, "HEAD")
    path = found.make_home() / "pools/0123abcd/0/fleet-0123abcd-0"
    await (await Worktree.add(found.repository, path, branch)).fill(branch, branch)
    (path / "work").write_text("unsaved")
    path.with_name("lease.json").write_text(lease)
    return found


@pytest.mark.parametrize(
    "lease",
    [
        *("", '["refs/he', "null", "[1, 2]", "[" * 5000),
        *(json.dumps([branch, {}]) for branch in ("HEAD", f"{BRANCH}\0")),
        json.dumps([BRANCH, []]),
    ],
    ids=lambda lease: lease[:40],
)
async def test_the_files_of_a_damaged_lease_are_rescued(project, lease):
    found = await abandon_worktree(project, lease)
    (notice,) = await clear_abandoned(found)
    kept = found.home / "rescued/fleet-0123abcd-0"
    assert "lease.json is damaged" in notice and str(kept) in notice
    assert (kept / "work").read_text() == "unsaved"


@pytest.mark.parametrize("branch", [BRANCH, "refs/fleet/forks/a/1-0"])
async def test_a_sound_lease_is_committed_whatever_its_file_names(project, branch):
    found = await abandon_worktree(project, json.dumps([branch, {"caf\udce9": "always"}]), branch)
    assert await clear_abandoned(found) == []
    assert project.text("work", branch) == "unsaved"


@pytest.mark.parametrize("entry", [b"[1, 2, 3]", b"[[1], [], []]", b'"abc"', b'[["\xff"],[],[]]'])
async def test_a_damaged_symbol_cache_is_rebuilt(project, tmp_path, entry):
    project.commit({"a.py": "def first(): pass\n"})
    repository = Repository(Git(project.root), project.root / ".git")
    cache = tmp_path / "symbols.json"
    outline = await outline_of(repository, "HEAD", cache)
    whole = cache.read_bytes()
    cache.write_bytes(b'{"%s": %s}' % (next(iter(json.loads(whole))).encode(), entry))
    assert await outline_of(repository, "HEAD", cache) == outline
    assert cache.read_bytes() == whole


def test_huge_rules_are_refused_before_any_request(project):
    project.put({"AGENTS.md": "Be brief.\n" * 300_000})
    project.add("a")
    assert "AGENTS.md is too large" in project.fleet("run", code=2)
    assert not project.server.requests


def test_odd_skills_are_left_out_with_a_notice(project):
    texts = {
        "good": '---\ndescription: "\\UFFFFFFFF"\n---\nText',
        "huge": "---\ndescription: Huge\n---\n" + "x" * 3_000_000,
        "named": f"---\nname: {'n' * 1000}\ndescription: Long\n---\n",
        "pipe": "",
    }
    project.put({f".agents/skills/{name}/SKILL.md": text for name, text in texts.items()})
    (pipe := project.root / ".agents/skills/pipe/SKILL.md").unlink()
    os.mkfifo(pipe)
    skills, (huge, named, piped) = find_skills(project.root, read_text)
    assert list(skills) == ["good"]
    assert "too large" in huge and "short `name:`" in named and "not a readable file" in piped
