"""Splits a card's work into its two sides, and crosses each with the base's other side."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from board.cards import Spec, Work
from fleet.gates.evidence import parts
from fleet.gates.evidence.judges import Judges
from fleet.gates.scratch_files import mentions
from fleet.git.blobs import PLAIN_FILE
from fleet.git.repository import Repository


@dataclass(frozen=True)
class Sides:
    work: Work
    # The card's code, with the base's test side.
    with_old_tests: str
    # The base's code, with the card's test side.
    with_old_code: str
    # The test side's files that only the card has, and those of the base that it has changed.
    added: frozenset[str] = frozenset()
    changed: frozenset[str] = frozenset()

    @property
    def changes_tests(self) -> bool:
        return self.with_old_code != self.work.base

    @property
    def changes_code(self) -> bool:
        return self.with_old_code != self.work.head

    @property
    def tests(self) -> Work:
        return Work(self.with_old_tests, self.work.head)

    @property
    def code(self) -> Work:
        return Work(self.with_old_code, self.work.head)

    @classmethod
    async def of(
        cls,
        repository: Repository,
        work: Work,
        spec: Spec,
        commands: Sequence[str],
        configured: Sequence[str],
    ) -> Self:
        task = "\n".join([spec.title, *spec.touches])
        judges = await Judges.find(commands, configured, task, partial(read, repository, work.base))
        # Each entry is a mode and a blob, and a mode of zeros removes the file.
        old_tests: dict[str, str] = {}
        new_tests: dict[str, str] = {}
        added, has_code = set[str](), False
        for path, (old, new) in (await _entries(repository, work)).items():
            if judges.include(path):
                old_tests[path], new_tests[path] = old, new
                added |= {path} if _is_absent(old) else set()
            elif texts := await _changed_tests_in(repository, work, path, judges.named):
                before, after = texts
                crossing = partial(parts.crossed, path, named=judges.named)
                old_tests[path] = await entry_for(repository, crossing(after, before))
                new_tests[path] = await entry_for(repository, crossing(before, after))
                has_code |= parts.has_other_code(path, before, after, judges.named)
            else:
                has_code = True
        if not new_tests:
            return cls(work, work.head, work.base)
        changed = frozenset(new_tests.keys() - added)
        # A check that names a new file cannot run without it.
        for path in (each for each in added if mentions("\n".join(commands), each)):
            del old_tests[path]
        with_old_tests = await with_entries(repository, work.head, old_tests, "the base's tests")
        with_old_code = await with_entries(repository, work.base, new_tests, "the card's tests")
        return cls(
            work,
            with_old_tests,
            with_old_code if has_code else work.head,
            frozenset(added),
            changed,
        )


async def read(repository: Repository, commit: str, path: str) -> str | None:
    found = await repository.git.try_run("cat-file", "blob", f"{commit}:{path}")
    return found.text + "\n" if found.ok else None


async def entry_for(repository: Repository, text: str, mode: str = PLAIN_FILE) -> str:
    return f"{mode} {await repository.git('hash-object', '-w', '--stdin', stdin=os.fsencode(text))}"


async def with_entries(
    repository: Repository, commit: str, entries: Mapping[str, str], what: str
) -> str:
    """A commit with these files in place of the given one's. No ref holds it."""
    if not entries:
        return commit
    listed = (f"{entry}\t{path}" for path, entry in entries.items())
    tree = await repository.write_tree(listed, over=commit)
    return await repository.commit(tree, [commit], f"With {what}")


async def _entries(repository: Repository, work: Work) -> dict[str, tuple[str, str]]:
    fields = await repository.git.fields("diff-tree", "-r", "-z", work.base, work.head)
    entries = {}
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = header[1:].split(" ")
        entries[path] = f"{old_mode} {old}", f"{new_mode} {new}"
    return entries


def _is_absent(entry: str) -> bool:
    return entry.startswith("000000")


async def _changed_tests_in(
    repository: Repository, work: Work, path: str, named: Collection[str]
) -> tuple[str, str] | None:
    """The old and the new text, if the file has both sides and the card has changed its tests."""
    if not parts.has_both_sides(path):
        return None
    old, new = [await read(repository, commit, path) for commit in (work.base, work.head)]
    if path.endswith(".rs"):
        if new is None:  # its tests cannot run without its code
            return None
        old = old or await _before_the_move(repository, work, path)
    old, new = old or "", new or ""
    return (
        None if parts.judging(path, old, named) == parts.judging(path, new, named) else (old, new)
    )


async def _before_the_move(repository: Repository, work: Work, path: str) -> str | None:
    listing = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status")
    fields = await repository.git.fields(*listing, work.base, work.head)
    before = dict(zip(fields[2::3], fields[1::3], strict=True)).get(path)
    return before and await read(repository, work.base, before)
