"""Tells which of a project's files do the judging: tests, settings, and what the checks run."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Self

from board import globs
from fleet.gates.evidence import parts
from fleet.test_results import files
from mcp_servers.languages import language_of

_PATH = re.compile(r"(?<![\w$./-])(?:\./)?([\w.-]+(?:/[\w.-]+)+|[\w-]+\.\w+|(?<=\./)[\w-]+)")
_INTERPRETER = r"(?:\b(?:(?:ba|z)?sh|python[\d.]*|node|tsx|ruby|perl|php|source|run)(?: -\S+)* +)"
_IS_COMPARED = re.compile(r"\$\(|`|\|&? *(grep|diff|cmp)\b")
# The files in which a tool finds its scripts.
_SCRIPT_LISTS = {
    r"\bg?make\b": ("GNUmakefile", "Makefile", "makefile"),
    r"\bjust\b": ("justfile", "Justfile"),
    r"\b(npm|pnpm|yarn|bun)\b": ("package.json",),
}
_HELPERS = re.compile(r"(^|/)test[_-]?(data|helper|util|support|fixture)s?[/.]", re.IGNORECASE)
_EXPECTED = re.compile(r"(^|[/.])(goldens?|snapshots|expected|approved)([/.]|$)|^fixtures/")
_READER = re.compile(r"[\s!]*(e?grep|rg|head|tail|mypy|pyright|ruff|flake8|pylint|eslint|tsc) ")
_MAX_READ = 30


@dataclass(frozen=True)
class Judges:
    # `checks.tests`
    configured: Sequence[str]
    # The words of the checks, among which are the names of their targets and scripts.
    named: frozenset[str]
    # The files that the checks run or compare with.
    scripts: frozenset[str]

    @classmethod
    async def find(
        cls,
        commands: Sequence[str],
        configured: Sequence[str],
        task: str,
        read: Callable[[str], Awaitable[str | None]],
    ) -> Self:
        """`read` gives a file as the base has it. `task` is what the card was asked to change."""
        named = frozenset(re.findall(r"[\w:-]+", "\n".join(commands)))
        texts, seen, scripts = list(commands), set[str](), set[str]()
        for text in texts:
            lists = (
                p for tool, paths in _SCRIPT_LISTS.items() if re.search(tool, text) for p in paths
            )
            for path in dict.fromkeys([*lists, *_PATH.findall(text)]):
                if _is_subject(path, text, task):
                    continue
                if path in seen or len(seen) >= _MAX_READ or (content := await read(path)) is None:
                    continue
                seen.add(path)
                if parts.has_both_sides(path):
                    texts += parts.judging(path, content, named)
                elif _is_judge(path, content, text, task):
                    scripts.add(path)
                    texts += [content] if _is_shell(path, content) else []
        return cls(configured, named, frozenset(scripts))

    def include(self, path: str) -> bool:
        """Whether the whole file is on the test side."""
        if globs.covers((each[1:] for each in self.configured if each.startswith("!")), path):
            return False
        return (
            _is_named_as_judge(path) or path in self.scripts or globs.covers(self.configured, path)
        )


def _is_named_as_judge(path: str) -> bool:
    is_data = _EXPECTED.search(path) and not language_of(path)
    return bool(files.is_test(path) or files.is_settings(path) or _HELPERS.search(path) or is_data)


def _is_subject(path: str, caller: str, task: str) -> bool:
    """Source that the card is to change, and that is only searched or linted, as `types.py` is."""
    uses = (command for command in re.split(r"[;&|\n(`]", caller) if path in command)
    return bool(language_of(path)) and path in task and all(map(_READER.match, uses))


def _is_judge(path: str, content: str, caller: str, task: str) -> bool:
    """A check may also run the product itself, or look at one of its files."""
    name = path.rpartition("/")[2]
    if parts.JUDGING_NAME.search(name):
        return True
    start = rf"(?:{_INTERPRETER}(?:\./)?|(?:^|[;&|(:] *)[\t @]*(?:\./|(?=[\w.-]+/)))"
    run = re.compile(rf"{start}{re.escape(path)}(?![\w./-])")
    decides = any(run.search(line) and not _IS_COMPARED.search(line) for line in caller.split("\n"))
    return decides and name not in task and (_is_shell(path, content) or "assert" in content)


def _is_shell(path: str, content: str) -> bool:
    return path.endswith(".sh") or bool(re.match(r"#!.*\b(ba|z|da)?sh\b", content))
