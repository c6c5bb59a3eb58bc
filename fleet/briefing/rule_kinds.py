"""The kinds of file in which tools keep rules, and how each says where it applies."""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from board import rule_scope
from fleet.briefing.front_matter import Document

_BRACES = re.compile(r"\{([^{}]*)\}")
_MAX_GLOBS = 1000
_EVERYTHING = {"*", "**", "**/*", "**/**"}
_CODING_AGENTS = {"coding-agent", "cloud-agent"}


@dataclass(frozen=True)
class Kind:
    # A glob, from the folder that the rules are for.
    files: str
    # The field of the front matter that narrows the rules to some paths.
    globs_field: str | None = None
    # Whether a file with no globs waits until it is asked for.
    on_request: bool = False

    def scope(self, folder: str, document: Document) -> str | None:
        """None if its own tool would never give it to a coding agent unasked."""
        if not self.globs_field or document.flag("alwaysApply"):
            return folder
        if _CODING_AGENTS.intersection(document.items("excludeAgent")):
            return None
        given = (each for item in document.items(self.globs_field) for each in _expanded(item))
        # Without its exclusions a rule goes to more agents, and none that needs it misses it.
        if patterns := [each for each in islice(given, _MAX_GLOBS) if not each.startswith("!")]:
            if _EVERYTHING.intersection(patterns):
                return folder
            return rule_scope.of_globs(_from_root(folder, each) for each in patterns)
        if not self.on_request:
            return folder
        return rule_scope.of_topic(topic) if (topic := document.text("description")) else None


# Of a rule that several files have, the first file's copy is kept.
KINDS = (
    Kind("AGENTS.md"),
    Kind("CLAUDE.md"),
    Kind(".claude/CLAUDE.md"),
    Kind(".claude/rules/**/*.md", "paths"),
    Kind(".cursor/rules/**/*.mdc", "globs", on_request=True),
    Kind(".cursorrules"),
    Kind(".github/copilot-instructions.md"),
    Kind(".github/instructions/**/*.instructions.md", "applyTo", on_request=True),
)


def at_the_root(checkout: Path) -> Iterator[tuple[Kind, Path]]:
    """The rules files of the root folder, even those that git ignores."""
    for kind in KINDS:
        # `**` follows no link, and people link a folder of shared rules into theirs.
        patterns = {kind.files, kind.files.replace("**", "*/**")}
        found = {file for pattern in patterns for file in checkout.glob(pattern)}
        yield from ((kind, file) for file in sorted(found))


def _expanded(pattern: str) -> Iterator[str]:
    """`*.{ts,tsx}` is `*.ts` and `*.tsx`."""
    waiting = [pattern]
    while waiting:
        if braces := _BRACES.search(pattern := waiting.pop()):
            before, after = pattern[: braces.start()], pattern[braces.end() :]
            waiting += (f"{before}{each.strip()}{after}" for each in braces[1].split(","))
        else:
            yield pattern


def _from_root(folder: str, pattern: str) -> str:
    """As in .gitignore, a pattern with no folder in it matches at any depth."""
    is_anchored = "/" in pattern.rstrip("/")
    pattern = pattern.removeprefix("./").lstrip("/") if is_anchored else f"**/{pattern}"
    return pattern if folder == rule_scope.ROOT else f"{glob.escape(folder)}/{pattern}"
