"""Git's diff as the review rules and the terminal board read it."""

import hashlib
import tracemalloc

import pytest

from board.cards import Work
from fleet.gates import weakened_tests
from fleet.gates.manifest_changes import ChangedManifests
from fleet.gates.review_rules import ReviewRules
from fleet.git.command import GitError
from fleet.git.numbered_diff import NumberedDiff
from fleet.git.patch import HUGE_BYTES, Patch
from fleet.project import Project
from mcp_servers.redaction import Redactor


@pytest.fixture
def repository(project):
    return Project(project.root, project.root / ".git").repository


def committed(project, files):
    """The work that writes these files, along with whatever else has changed in the checkout."""
    base = project.git("rev-parse", "HEAD")
    project.put(files)
    project.git("add", "-A")
    project.git("commit", "-q", "-m", "Change")
    return Work(base, project.git("rev-parse", "HEAD"))


async def numbered(repository, work, **limit):
    return NumberedDiff.of(work, await Patch.with_context(repository, work), **limit)


async def test_lines_know_their_file_and_number(project, repository):
    project.commit({'x"y': "first\nsame\n-- gone\n\n", "old": "moved\n"})
    project.git("mv", "old", "a b")
    work = committed(project, {'x"y': "same\n++ new\n\nlast", "blob": "\0"})
    diff = await numbered(repository, work)
    assert [(file.path, file.added, file.removed) for file in diff.files] == [
        ("a b", 0, 0),
        ("blob", 0, 0),
        ('x"y', 2, 2),
    ]
    assert [(line.kind, line.number, line.text) for line in diff.lines if line.is_code] == [
        ("-", 1, "first"),
        (" ", 1, "same"),
        ("-", 3, "-- gone"),
        ("+", 2, "++ new"),
        (" ", 3, ""),
        ("+", 4, "last"),
    ]
    assert [line.text for line in diff.lines if line.kind == "note"] == [
        "rename from old",
        "new file mode 100644",
        "a binary file",
        "@@ -1,4 +1,4 @@",
        "\\ No newline at end of file",
    ]


async def test_files_past_the_limit_are_listed_with_their_counts(project, repository):
    work = committed(project, {"a": "a\n" * 50, "b": "b\n" * 50})
    diff = await numbered(repository, work, max_lines=10)
    assert [(file.path, file.added) for file in diff.files] == [("a", 50), ("b", 50)]
    assert [line.file.path for line in diff.lines if "cut here" in line.text] == ["a", "b"]
    assert len(diff.lines) == 13


async def test_odd_files_do_not_take_each_others_lines(project, repository):
    (project.root / "README.md").unlink()
    (project.root / "README.md").symlink_to("target")
    files = {"a-huge": "x" * (HUGE_BYTES + 1), "b-empty": "", "c": "diff --git a/z b/z\n@@\r\n\0\n"}
    patch = await Patch.of(repository, committed(project, files))
    assert [(file.path, file.added, file.removed) for file in patch.files] == [
        ("README.md", ["target"], ["hello"]),
        ("a-huge", [], []),
        ("b-empty", [], []),
        ("c", ["diff --git a/z b/z", "@@\r", "\0"], []),
    ]


async def test_the_stored_digest_of_manifests_keeps_its_form(project, repository):
    project.commit({"requirements.txt": "old\n"})
    work = committed(project, {"requirements.txt": "new\n"})
    digest = hashlib.sha256(b"[('requirements.txt', ['new'], ['old'])]").hexdigest()
    assert (await ChangedManifests.of(repository, work, [])).digest == digest


@pytest.mark.slow
async def test_a_large_diff_is_read_to_its_last_line_but_not_held(project, repository):
    filler = ("x" * 99 + "\n") * 20_000
    project.commit({"gone.py": filler.upper() + "def test_last(): ...\n"})
    (project.root / "gone.py").unlink()
    files = {f"f{number}": filler for number in range(8)}
    work = committed(project, files | {"z": f"{filler}AKIA{'A' * 16}\n>>>>>>> theirs\n"})
    tracemalloc.start()
    try:
        patch = await Patch.of(repository, work)
        marked, found = patch.with_markers(()), ReviewRules([], Redactor()).findings(patch)
        found[:0] = weakened_tests.findings(patch.files, patch.files)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert marked == ["z"]
    assert [each.text for each in found] == [
        "it deletes tests: test_last in gone.py",
        "it adds what looks like a secret to: z",
    ]
    assert peak < 15_000_000  # the diff has 20 MB


async def test_a_failure_of_git_is_not_taken_for_empty_output(repository, tmp_path):
    with (tmp_path / "output").open("wb") as file, pytest.raises(GitError, match="absent"):
        await repository.git.copy_output(file, "diff-tree", "absent")
