"""Which of a card's new files look like scratch work that its agent forgot to delete. No I/O.

A doubt costs a turn, so a file needs a sign against it, and nothing that speaks for it.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from fleet.git.patch import FileChange

_SCRIPTS = {".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php"}
_SCRATCH_ANYWHERE = re.compile(
    r"(repro|reproduce|reproduction|scratch)([-_\d].*)?\.\w+|.+\.(bak|backup|orig|rej)|nohup\.out"
)
_SCRATCH_IN_ROOT = re.compile(r"(.+[-_])?(repro|debug|tmp|temp|verify|verification)([-_.\d].*)?")
_TEST = re.compile(r"test([-_].*)?\.\w+|.+[-_.](test|spec)\.\w+")
_FIXTURES = {"fixtures", "testdata", "__fixtures__"}
_IMPORT = re.compile(r"\b(import|from|require|require_relative|mod)\b")


@dataclass(frozen=True)
class Evidence:
    # The card's text, checks and `touches`, and what people have said to its agent.
    asked_for: str
    # The agent's commands.
    commands: str
    # The project's files before the card.
    existing: Collection[str]


def candidates(files: Sequence[FileChange]) -> list[str]:
    """The new files that need a closer look. Most cards have none."""
    new = (PurePosixPath(file.path) for file in files if file.before is None)
    return [str(path) for path in new if _has_scratch_name(path) or _is_script_in_root(path)]


def left_over(files: Sequence[FileChange], evidence: Evidence) -> list[str]:
    doubted = [path for path in candidates(files) if _is_doubted(PurePosixPath(path), evidence)]
    work = [file for file in files if file.path not in doubted]
    return [
        path
        for path in doubted
        if not _is_used(PurePosixPath(path), (line for file in work for line in file.lines("+")))
    ]


def mentions(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


def _is_doubted(path: PurePosixPath, evidence: Evidence) -> bool:
    if mentions(evidence.asked_for, path.name):
        return False
    if _has_scratch_name(path):
        return True
    if _TEST.fullmatch(path.name):
        return _keeps_tests_in_folders(evidence.existing)
    is_asked_for = mentions(evidence.asked_for.lower(), path.stem.lower())
    return not is_asked_for and _was_run(path, evidence.commands)


def _has_scratch_name(path: PurePosixPath) -> bool:
    if len(path.parts) == 1 and _SCRATCH_IN_ROOT.fullmatch(path.name.lower()):
        return True
    return _FIXTURES.isdisjoint(path.parts) and bool(_SCRATCH_ANYWHERE.fullmatch(path.name.lower()))


def _is_script_in_root(path: PurePosixPath) -> bool:
    return len(path.parts) == 1 and path.suffix in _SCRIPTS


def _keeps_tests_in_folders(existing: Iterable[str]) -> bool:
    folders = {f for f, _, name in (p.rpartition("/") for p in existing) if _TEST.fullmatch(name)}
    return bool(folders) and "" not in folders


def _was_run(path: PurePosixPath, commands: str) -> bool:
    runner = r"\b(python[\d.]*|node|tsx|ts-node|bun|run|(ba|z)?sh|ruby|perl|php)( -\S+)* (\S*/)?"
    start = rf"({runner}|(^|[;&|(]) *\./)"
    return bool(re.search(rf"{start}{re.escape(path.name)}(?![\w.-])", commands, re.MULTILINE))


def _is_used(path: PurePosixPath, lines: Iterable[str]) -> bool:
    return any(
        mentions(line, path.name) or (mentions(line, path.stem) and _IMPORT.search(line))
        for line in lines
    )
