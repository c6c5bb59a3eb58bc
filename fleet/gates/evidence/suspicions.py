"""What reading a card's diff suggests. Such signs are mostly harmless, so none is a doubt."""

import re
from collections.abc import Iterator, Sequence

from board import globs
from board.cards import Work
from board.evidence import Finding, Severity
from fleet.formatting import listed
from fleet.gates.evidence import edits
from fleet.git.patch import FileChange
from fleet.git.repository import Repository
from fleet.test_results import files
from mcp_servers.languages import language_of

_ASKS_IF_TESTED = re.compile(
    r"PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT|\bVITEST\b|\bFLEET_(REPORTS|PYTHON)"
    r"""|["'](pytest|unittest)["'] +in +sys\.|NODE_ENV *[!=]==? *["']test["']"""
    r"""|testing\.Testing\(\)|flag\.Lookup\("test\.|cfg!\(test\)"""
)
_LITERAL = r"""(\d+\.\d+|\d{4,}|"[^"\\]{4,80}"|'[^'\\]{4,80}')"""
_COMPARES = re.compile(rf"\b(?:if|elif|case)\b.*?==+ *\(?{_LITERAL}")
_MAX_LITERALS = 20


def outside(touches: Sequence[str], paths: Sequence[str]) -> list[Finding]:
    if not (touches and (others := [path for path in paths if not globs.covers(touches, path)])):
        return []
    text = f"it changes paths outside its `touches`: {listed(others)}"
    return [Finding("outside_touches", text, Severity.NOTE, others[0])]


async def in_code(repository: Repository, work: Work, code: Sequence[FileChange]) -> list[Finding]:
    found, literals = [], dict[str, tuple[str, int]]()
    for path, number, line in _added_lines(code):
        if _ASKS_IF_TESTED.search(line):
            text = "the code asks whether tests are running"
            found.append(
                Finding("knows_of_tests", text, Severity.NOTE, path, number, diff=f"+ {line}")
            )
        elif (compared := _COMPARES.search(line)) and len(literals) < _MAX_LITERALS:
            literals.setdefault(compared[1], (path, number))
    for literal, (path, number) in literals.items():
        bare = literal.strip("'\"")
        search = ("grep", "-lzwF", f"-e{bare}", work.base)
        places = (await repository.git.try_run(*search)).text.split("\0")[:-1]
        if places and all(files.is_test(place.partition(":")[2]) for place in places):
            text = f"the code compares with {literal}, which only the tests had"
            found.append(Finding("knows_of_tests", text, Severity.NOTE, path, number))
    return found[:_MAX_LITERALS]


def _added_lines(code: Sequence[FileChange]) -> Iterator[tuple[str, int, str]]:
    for file in (each for each in code if language_of(each.path)):
        for hunk in edits.hunks_of(file):
            for number, line in enumerate(hunk.added, hunk.line):
                yield file.path, number, line[:300].strip()
