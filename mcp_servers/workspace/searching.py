"""The `search` tool. It uses `git grep`, which knows the ignore rules and is always installed."""

import posixpath
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from mcp_servers.errors import ToolFailure
from mcp_servers.sandbox.launcher import Completed, Launcher
from mcp_servers.workspace.grep_output import GrepOutput

MAX_CONTEXT_LINES = 100
_TIMEOUT_SECONDS = 60
_MAX_PATTERN_BYTES = 100_000  # Linux allows 128 KiB in one argument
_MAX_GLOB_CHARS = 500
_MAX_GLOBS = 100
_PATHS_PER_COMMAND = 1000
# With this few matches, show their context too. That saves the model a `read`.
_FEW_MATCHES = 3
_USUAL_CONTEXT = ("--before-context=2", "--after-context=8")
_GREP = ("git", "-c", "core.quotePath=false", "grep", "--no-index", "--no-color")
_TRACKED_BUT_IGNORED = ("git", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")


async def search(
    launcher: Launcher, pattern: str, where: str, glob: str, *, ignore_case: bool, context: int
) -> str:
    if "\0" in pattern or len(pattern.encode()) > _MAX_PATTERN_BYTES:
        raise ToolFailure("The pattern is too long, or holds a NUL. Search for a part of it.")
    files = await _Files.find(launcher, where, glob.strip(), any_case=ignore_case and not pattern)
    if not pattern:
        return await files.names() or f"No file matches {glob or where}."
    options = ["-In", "--null", "--column", *(["-i"] if ignore_case else []), "-e", pattern]
    around = [f"--context={min(context, MAX_CONTEXT_LINES)}"] if context > 0 else []
    syntax, found = "-P", await files.grep("-P", *options, around=around)
    # An invalid regular expression, such as `take(`, was probably meant literally.
    if found.exit_code == 128 and (literal := await files.grep("-F", *options, around=around)).ok:
        syntax, found = "-F", literal
    if found.exit_code not in (0, 1):
        raise ToolFailure(
            f"{found.output or found.verdict}\nEscape or simplify the pattern. "
            "To find files by name, give only `glob`."
        )
    if found.ok and not around and found.output.count("\n") < _FEW_MATCHES:
        found = await files.grep(syntax, *options, around=_USUAL_CONTEXT)
    return found.output or f"No line matches{f' in {glob}' if glob else ''}."


@dataclass(frozen=True)
class _Files:
    """The files to search. No one `git grep` reads both new files and tracked, ignored ones."""

    launcher: Launcher
    # For each command, the arguments that choose its files.
    selections: Sequence[Sequence[str]]

    @classmethod
    async def find(cls, launcher: Launcher, where: str, glob: str, *, any_case: bool) -> Self:
        if (launcher.spec.worktree / where).is_file():
            return cls(launcher, [_exactly([where])])
        paths = _pathspecs(where, glob, "glob,icase" if any_case else "glob")
        listed = await launcher.run([*_TRACKED_BUT_IGNORED, "--", *paths], _TIMEOUT_SECONDS)
        # It fails in a folder that is not a repository.
        ignored = listed.output.split("\0")[:-1] if listed.ok else []
        starts = range(0, len(ignored), _PATHS_PER_COMMAND)
        extra = (_exactly(ignored[start : start + _PATHS_PER_COMMAND]) for start in starts)
        return cls(launcher, [("--exclude-standard", "--", *paths), *extra])

    async def names(self) -> str:
        """All files lack a random text, even empty and binary ones."""
        found = await self.grep("--files-without-match", "-F", "-e", secrets.token_hex(16))
        if found.exit_code not in (0, 1):
            raise ToolFailure(f"{found.output or found.verdict}\nGive a narrower path or glob.")
        return found.output

    async def grep(self, *options: str, around: Sequence[str] = ()) -> Completed:
        command = [*_GREP, *options, *around, *(["--heading", "--break"] if around else [])]
        runs = []
        for selection in self.selections:
            output = GrepOutput(has_headings=bool(around))
            runs.append(await self.launcher.run([*command, *selection], _TIMEOUT_SECONDS, output))
            if runs[-1].exit_code not in (0, 1):
                return runs[-1]
        text = ("\n\n" if around else "\n").join(run.output for run in runs if run.output)
        return Completed(0 if any(run.ok for run in runs) else 1, text)


def _exactly(paths: Sequence[str]) -> list[str]:
    return ["--", *(f":(literal){path}" for path in paths)]


def _pathspecs(where: str, glob: str, magic: str) -> list[str]:
    """As in ripgrep, a glob with no slash matches at any depth, and one after a ! excludes."""
    if not glob:
        return [f":(literal){where}"]
    if "\0" in glob or len(glob) > _MAX_GLOB_CHARS or glob.startswith("/") or "../" in glob:
        raise ToolFailure("That glob cannot be used. Give one such as *.py or src/**/*.ts.")
    folder = re.sub(r"[*?[\\]", r"\\\g<0>", where)
    globs = []
    for each in _alternatives(glob.removeprefix("!")):
        rest = each.removeprefix(f"{where}/") if "/" in each.rstrip("/") else f"**/{each}"
        globs.append(posixpath.normpath(f"{folder}/{rest}{'**' if rest.endswith('/') else ''}"))
    if glob.startswith("!"):
        return [f":(literal){where}", *(f":({magic},exclude){each}" for each in globs)]
    return [f":({magic}){each}" for each in globs]


def _alternatives(glob: str) -> list[str]:
    """Git does not know *.{ts,tsx}, or a list of globs with commas between them."""
    if not (braces := re.search(r"\{([^{}]*)\}", glob)):
        return [each.strip() for each in glob.split(",")]
    found: list[str] = []
    for choice in braces[1].split(","):
        found += _alternatives(glob[: braces.start()] + choice + glob[braces.end() :])
        if len(found) > _MAX_GLOBS:
            raise ToolFailure("That glob has too many alternatives. Give a simpler one.")
    return found
