"""Picks the lines that show what a card has done to a test. No I/O."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from board.evidence import Finding
from fleet.git.patch import FileChange

_HEADING = re.compile(r"@@ \S+ \+(\d+)\S* @@ ?(.*)")
_SHOWN_HUNKS, _SHOWN_LINES, _SHOWN_CHARS = 3, 6, 200


@dataclass(frozen=True, slots=True)
class Hunk:
    path: str
    # In the new file.
    line: int
    # The line above it that git takes for the start of its function.
    context: str
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)

    def mentions(self, word: str) -> bool:
        return bool(word) and any(word in x for x in (self.context, *self.removed, *self.added))


def hunks_of(file: FileChange) -> list[Hunk]:
    hunks: list[Hunk] = []
    for line in (line for section in file.sections for line in section.hunks()):
        if heading := _HEADING.match(line):
            hunks.append(Hunk(file.path, max(int(heading[1]), 1), heading[2]))
        elif line.startswith(("+", "-")):
            (hunks[-1].added if line[0] == "+" else hunks[-1].removed).append(line[1:])
    return hunks


def placed(finding: Finding, files: Sequence[FileChange], test: str) -> Finding:
    """The finding, at the edits that concern the test, or else at those that take lines away."""
    hunks = (hunk for file in files for hunk in hunks_of(file))
    name = test.partition("/")[0]  # Go names a subtest after its function
    if not (telling := sorted(hunks, key=lambda h: (not h.mentions(name), not h.removed))):
        return replace(finding, path=files[0].path if files else None)
    first = telling[0]
    return replace(finding, path=first.path, line=first.line, diff=_shown(telling[:_SHOWN_HUNKS]))


def _shown(hunks: Iterable[Hunk]) -> str:
    lines: list[str] = []
    for hunk in hunks:
        lines += [f"{hunk.path}:{hunk.line}"] if lines else []
        for sign, side in (("-", hunk.removed), ("+", hunk.added)):
            kept = [line.strip()[:_SHOWN_CHARS] for line in side if line.strip()]
            lines += [f"{sign} {line}" for line in kept[:_SHOWN_LINES]]
            lines += [f"{sign} …"] if len(kept) > _SHOWN_LINES else []
    return "\n".join(lines)
