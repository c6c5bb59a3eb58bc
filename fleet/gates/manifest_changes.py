"""Splits a card's changes to manifests into the parts that a person approves, each of them once."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from board.cards import Card, Work
from fleet.git.blobs import PLAIN_FILE, read_blob
from fleet.git.patch import FileChange, Patch
from fleet.git.repository import Repository
from fleet.workspaces.manifests import Manifests
from fleet.workspaces.packages import Entry, ecosystem_of, entries_in

# What such a name stands for depends on the card's own files.
_LOCAL_PACKAGE = re.compile(r'(^|[\s@])(-e |[.~]*/|\.+($|\[))|file:|link:|portal:|"path"')


@dataclass(frozen=True, slots=True)
class ManifestChange:
    path: str
    # The package that it adds, or else what tells it from any other change to the file.
    entry: Entry

    def key_on(self, card: Card) -> str:
        """The key of an approval for this card alone."""
        return _digest([card.serial, self.path, *self.entry])

    def widest_key(self, card: Card) -> str:
        """The key of a person's approval. That of a published package holds for every card."""
        if self.entry.is_package and not _LOCAL_PACKAGE.search(self.entry.text):
            return _digest([ecosystem_of(self.path), self.entry.text])
        return self.key_on(card)


@dataclass(frozen=True)
class ChangedManifests:
    repository: Repository
    work: Work
    # Of the manifests alone.
    patch: Patch

    @classmethod
    async def of(cls, repository: Repository, work: Work, setup: Sequence[str]) -> Self:
        manifests, patch = Manifests(setup), await Patch.of(repository, work)
        files = [file for file in patch.files if any(path in manifests for path in file.paths)]
        return cls(repository, work, Patch(files))

    @property
    def paths(self) -> Sequence[str]:
        return self.patch.paths

    @cached_property
    def digest(self) -> str:
        return _digest([_lines_of(file) for file in self.patch.files])

    async def parts(self) -> list[ManifestChange]:
        return [
            ManifestChange(file.path, entry)
            for file in self.patch.files
            for entry in await self._entries_of(file) or [Entry(_digest(_lines_of(file)))]
        ]

    async def _entries_of(self, file: FileChange) -> list[Entry]:
        if file.mode != PLAIN_FILE or file.before not in (None, file.path):
            return []
        old = await read_blob(self.repository.git, f"{self.work.base}:{file.path}")
        new = await read_blob(self.repository.git, file.blob)
        return changed_entries(file.path, os.fsdecode(old), os.fsdecode(new))


def changed_entries(path: str, old_text: str, new_text: str) -> list[Entry]:
    """Each added package, and one entry for all else. Empty if the change must be taken whole.

    They stay the same when other cards' lines are merged in around them.
    """
    old, new = entries_in(path, old_text), entries_in(path, new_text)
    if old is None or new is None:
        return []
    packages = sorted(entry for entry in new - old if entry.is_package)
    others = sorted((entry in new, entry.text) for entry in new ^ old if not entry.is_package)
    return [*packages, Entry(_digest(others))] if others else packages


def _lines_of(file: FileChange) -> object:
    return file.path, file.added or file.blob, file.removed


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
