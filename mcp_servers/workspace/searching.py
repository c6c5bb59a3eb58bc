"""The `search` tool. It uses `git grep`, which knows the ignore rules and is always installed."""

import posixpath
import re

from mcp_servers.builtin import ToolFailure
from mcp_servers.sandbox.launcher import Completed, Launcher

_TIMEOUT_SECONDS = 60
_LINE_CHARS = 300
_MAX_PATTERN_BYTES = 100_000  # Linux allows 128 KiB in one argument
_MAX_GLOB_CHARS = 500
_MAX_GLOBS = 100
# With this few matches, show their context too. That saves the model a `read`.
_FEW_MATCHES = 3
_CONTEXT = ("--before-context=2", "--after-context=8", "--heading", "--break")


async def search(launcher: Launcher, pattern: str, where: str, glob: str = "") -> str:
    if "\0" in pattern or len(pattern.encode()) > _MAX_PATTERN_BYTES:
        raise ToolFailure("The pattern is too long, or holds a NUL. Search for a part of it.")
    paths = _pathspecs(where, glob.strip(), is_file=(launcher.spec.worktree / where).is_file())

    async def grep(*options: str) -> Completed:
        git = ["git", "-c", "core.quotePath=false"]
        command = [*git, "grep", "--no-index", "--exclude-standard", "--no-color", "-In", *options]
        return await launcher.run([*command, "-e", pattern, "--", *paths], _TIMEOUT_SECONDS)

    syntax, found = "-P", await grep("-P")
    # An invalid regular expression, such as `take(`, was probably meant literally.
    if found.exit_code == 128 and (literal := await grep("-F")).ok:
        syntax, found = "-F", literal
    if found.exit_code not in (0, 1):
        raise ToolFailure(f"{found.output or found.verdict}\nEscape or simplify the pattern.")
    if found.ok and found.output.count("\n") < _FEW_MATCHES:
        found = await grep(syntax, *_CONTEXT)
    lines = (line.removesuffix("\r") for line in found.output.split("\n"))
    shown = (f"{line[:_LINE_CHARS]}…" if len(line) > _LINE_CHARS else line for line in lines)
    return "\n".join(shown) or f"No line matches{f' in {glob}' if glob else ''}."


def _pathspecs(where: str, glob: str, *, is_file: bool) -> list[str]:
    """As in ripgrep, a glob with no slash matches at any depth, and one after a ! excludes."""
    if not glob or is_file:
        return [f":(literal){where}"]
    if "\0" in glob or len(glob) > _MAX_GLOB_CHARS or glob.startswith("/") or "../" in glob:
        raise ToolFailure("That glob cannot be used. Give one such as *.py or src/**/*.ts.")
    folder = re.sub(r"[*?[\\]", r"\\\g<0>", where)
    globs = []
    for each in _alternatives(glob.removeprefix("!")):
        rest = each.removeprefix(f"{where}/") if "/" in each.rstrip("/") else f"**/{each}"
        globs.append(posixpath.normpath(f"{folder}/{rest}{'**' if rest.endswith('/') else ''}"))
    if glob.startswith("!"):
        return [f":(literal){where}", *(f":(glob,exclude){each}" for each in globs)]
    return [f":(glob){each}" for each in globs]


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
