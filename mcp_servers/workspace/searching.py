"""Finding lines, with git's grep: it knows the ignore rules, and is always there."""

from mcp_servers.builtin import ToolFailure
from mcp_servers.sandbox.launcher import Completed, Launcher

_SECONDS = 60
_LINE_CHARS = 300
_MAX_PATTERN_BYTES = 100_000  # Linux allows 128 KiB in one argument
# With so few matches, the next call would be to read what follows them.
_FEW = 3
_CONTEXT = ("--before-context=2", "--after-context=8", "--heading", "--break")


async def search(launcher: Launcher, pattern: str, where: str) -> str:
    if "\0" in pattern or len(pattern.encode()) > _MAX_PATTERN_BYTES:
        raise ToolFailure("The pattern is too long, or holds a NUL. Search for a part of it.")

    async def grep(*options: str) -> Completed:
        git = ["git", "--literal-pathspecs", "-c", "core.quotePath=false"]
        command = [*git, "grep", "--no-index", "--exclude-standard", "--no-color", "-In", *options]
        return await launcher.run([*command, "-e", pattern, "--", where], _SECONDS)

    syntax, found = "-P", await grep("-P")
    # What is no regular expression, such as `take(`, was meant as it stands.
    if found.exit_code == 128 and (literal := await grep("-F")).ok:
        syntax, found = "-F", literal
    if found.exit_code not in (0, 1):
        raise ToolFailure(f"{found.output or found.verdict}\nEscape or simplify the pattern.")
    if found.ok and found.output.count("\n") < _FEW:
        found = await grep(syntax, *_CONTEXT)
    lines = (line.removesuffix("\r") for line in found.output.split("\n"))
    shown = (line[:_LINE_CHARS] + "…" * (len(line) > _LINE_CHARS) for line in lines)
    return "\n".join(shown) or "No line matches."
