"""A project's AGENTS.md files, from the user's checkout, where no agent can change them."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath

from fleet.briefing.instructions import check_size
from fleet.git.command import Git

ROOT = "."
# If a folder has both, the first is used.
NAMES = ("AGENTS.md", "CLAUDE.md")


async def find_rules(git: Git, read: Callable[[Path], str]) -> dict[str, str]:
    """Map each folder to the text of its rules file."""
    patterns = (f":(glob)**/{name}" for name in NAMES)
    found = await git.fields("ls-files", "-z", "-c", "-o", "--exclude-standard", "--", *patterns)
    rules = {}
    for folder in sorted({ROOT, *(str(PurePosixPath(path).parent) for path in found)}):
        files = (git.folder / folder / name for name in NAMES)
        if file := next(filter(Path.is_file, files), None):
            check_size(file)
            if text := read(file).strip():
                rules[folder] = text
    return rules
