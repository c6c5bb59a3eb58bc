"""Reads the output of `git merge-tree --write-tree -z`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

# A file has one of these modes on all sides, unless it is a link or its mode has changed.
_REGULAR = ({"100644"}, {"100755"})


@dataclass(frozen=True, slots=True)
class Stages:
    """The blobs of a conflicted file."""

    mode: str
    base: str
    ours: str
    theirs: str


@dataclass(frozen=True, slots=True)
class Note:
    paths: Sequence[str]
    # Git promises to keep this the same, unlike the text.
    kind: str
    text: str

    @property
    def is_in_text(self) -> bool:
        return self.kind == "CONFLICT (contents)"


@dataclass(frozen=True, slots=True)
class MergeReport:
    tree: str
    # For each conflicted path, the mode and the blob at each of git's stages.
    files: Mapping[str, Mapping[int, tuple[str, str]]]
    notes: Sequence[Note]

    @classmethod
    def parse(cls, output: str) -> Self:
        listing, _, messages = output.partition("\0\0")
        tree, *entries = filter(None, listing.split("\0"))
        files: defaultdict[str, dict[int, tuple[str, str]]] = defaultdict(dict)
        for entry in entries:
            header, _, path = entry.partition("\t")
            mode, blob, stage = header.split(" ")
            files[path][int(stage)] = mode, blob
        fields, notes = iter(messages.split("\0")), []
        # Advice on submodules may follow the last record.
        while (count := next(fields, "")).isdigit():
            *paths, kind, text = islice(fields, int(count) + 2)
            notes += [Note(paths, kind, text.strip())] if kind.startswith("CONFLICT") else []
        return cls(tree, files, notes)

    def in_content(self) -> dict[str, Stages]:
        """The regular files whose only conflict is in their text."""
        otherwise = {p for note in self.notes if not note.is_in_text for p in note.paths}
        found = {}
        for path, stages in self.files.items():
            modes = {mode for mode, _ in stages.values()}
            if path not in otherwise and len(stages) == 3 and modes in _REGULAR:
                found[path] = Stages(modes.pop(), stages[1][1], stages[2][1], stages[3][1])
        return found
