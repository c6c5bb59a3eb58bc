"""The `search` tool. It uses `git grep`, which knows the ignore rules and is always installed."""

from mcp_servers.builtin import ToolFailure
from mcp_servers.sandbox.launcher import Completed, Launcher

_TIMEOUT_SECONDS = 60
_LINE_CHARS = 300
_MAX_PATTERN_BYTES = 100_000  # Linux allows 128 KiB in one argument
# With this few matches, show their context too. That saves the model a `read`.
_FEW_MATCHES = 3
_CONTEXT = ("--before-context=2", "--after-context=8", "--heading", "--break")


async def search(launcher: Launcher, pattern: str, where: str) -> str:
    if "\0" in pattern or len(pattern.encode()) > _MAX_PATTERN_BYTES:
        raise ToolFailure("The pattern is too long, or holds a NUL. Search for a part of it.")

    async def grep(*options: str) -> Completed:
        git = ["git", "--literal-pathspecs", "-c", "core.quotePath=false"]
        command = [*git, "grep", "--no-index", "--exclude-standard", "--no-color", "-In", *options]
        return await launcher.run([*command, "-e", pattern, "--", where], _TIMEOUT_SECONDS)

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
    return "\n".join(shown) or "No line matches."
