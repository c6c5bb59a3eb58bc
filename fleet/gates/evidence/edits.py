"""Reads what a card has done to the test side. No I/O."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from fleet.git.patch import FileChange
from fleet.test_results.files import TEST_START
from mcp_servers.languages import language_of

_HEADING = re.compile(r"@@ \S+ \+(\d+)\S* @@ ?(.*)")
_IMPORT = re.compile(r"\s*(from \S+ import|import|use|(const|let|var)\b.*\brequire\(|\} from)\b.*")
# A string is one token, unless it looks like the path of a module. Commas move with the layout.
_TOKEN = re.compile(r"""(["'`])(?![@\w.-]*[./][@\w./-]*\1)(?:\\.|(?!\1).)*\1|\w+|[^\s,]""")
_OPENS_A_TEST = re.compile(r"\s*($|@|#|//|class Test|describe\()")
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
        return any(word in line for line in (self.context, *self.removed, *self.added))


def hunks_of(file: FileChange) -> list[Hunk]:
    hunks: list[Hunk] = []
    for line in (line for section in file.sections for line in section.hunks()):
        if heading := _HEADING.match(line):
            hunks.append(Hunk(file.path, max(int(heading[1]), 1), heading[2]))
        elif line.startswith(("+", "-")):
            (hunks[-1].added if line[0] == "+" else hunks[-1].removed).append(line[1:])
    return hunks


def most_telling(hunks: Iterable[Hunk], test: str) -> list[Hunk]:
    """Those that concern the test come first, and then those that take something away."""
    return sorted(hunks, key=lambda h: (not (test and h.mentions(test)), not h.removed))[
        :_SHOWN_HUNKS
    ]


def shown(hunks: Sequence[Hunk]) -> str:
    lines = []
    for hunk in hunks:
        lines += [f"{hunk.path}:{hunk.line}"] if hunk is not hunks[0] else []
        for sign, side in (("-", hunk.removed), ("+", hunk.added)):
            kept = [line.strip()[:_SHOWN_CHARS] for line in side if line.strip()]
            lines += [f"{sign} {line}" for line in kept[:_SHOWN_LINES]]
            lines += [f"{sign} …"] if len(kept) > _SHOWN_LINES else []
    return "\n".join(lines)


def names_in(lines: Iterable[str]) -> set[str]:
    """The names that these lines of code use. A word in a string is not one."""
    return {token for token in _tokens(lines) if token.isidentifier()}


def renames(files: Sequence[FileChange], code: Collection[str]) -> set[tuple[str, str]] | None:
    """The old and new names, if the files have no other change but imports and further tests.

    `code` has the names on the lines and in the paths that the code side changes.
    """
    found: set[tuple[str, str]] = set()
    follows_code = False
    for file in files:
        if not (language_of(file.path) and file.after):
            return None
        for hunk in hunks_of(file):
            old, new = (
                _tokens(_body(hunk, hunk.removed)),
                _tokens(_body(hunk, _up_to_new_tests(hunk))),
            )
            if len(old) != len(new):
                return None
            found |= {pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]}
            old_imports, new_imports = (
                names_in(_imports(hunk, x)) for x in (hunk.removed, hunk.added)
            )
            follows_code |= any(name in code for name in old_imports - new_imports)
    is_plain = all(name in code for pair in found for name in pair)
    return found if is_plain and (found or follows_code) else None


def _tokens(lines: Iterable[str]) -> list[str]:
    return [token[0] for line in lines for token in _TOKEN.finditer(line)]


def _imports(hunk: Hunk, lines: Sequence[str]) -> list[str]:
    is_in_list = _IMPORT.fullmatch(hunk.context) and hunk.context.rstrip().endswith(("(", "{"))
    listed = re.compile(r"""\s+[\w"./-]+( as \w+| "\S+")?,?\s*""")
    return [x for x in lines if _IMPORT.fullmatch(x) or (is_in_list and listed.fullmatch(x))]


def _body(hunk: Hunk, lines: Sequence[str]) -> Iterator[str]:
    """Without imports, comments, and the names of tests, which follow what they test."""
    imports = _imports(hunk, lines)
    for line in lines:
        if line not in imports and not re.match(r"\s*(# |//)", line):
            yield TEST_START.sub("test", line)


def _up_to_new_tests(hunk: Hunk) -> Sequence[str]:
    old = sum(1 for line in hunk.removed if TEST_START.match(line))
    starts = [number for number, line in enumerate(hunk.added) if TEST_START.match(line)]
    if len(starts) <= old:
        return hunk.added
    end = starts[old]
    while end and _OPENS_A_TEST.match(hunk.added[end - 1]):
        end -= 1
    return hunk.added[:end]
