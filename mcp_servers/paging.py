"""Showing a long text a page at a time."""

from mcp_servers.errors import ToolFailure
from mcp_servers.text import lines_of

PAGE_LINES = 500
_FOOTER_CHARS = 100
# An extra turn costs far more than a few extra lines, so a smaller `limit` is raised to this.
_MIN_LINES = 20


def page(text: str, offset: int, limit: int, max_chars: int) -> str:
    """Whole lines from `offset`. Unless they are all of the text, a footer says which they are."""
    if not (lines := lines_of(text)):
        return "[empty]"
    first = max(offset, 1)
    if first > len(lines):
        raise ToolFailure(f"It ends at line {len(lines)}. Use a smaller offset.")
    shown: list[str] = []
    chars_left = max_chars
    for line in lines[first - 1 : first - 1 + max(limit, _MIN_LINES)]:
        chars_left -= len(line)
        if shown and chars_left < _FOOTER_CHARS:
            break
        shown.append(line)
    if len(shown) == len(lines):
        return text
    # The last page has a footer too, or a model takes it for the whole file and writes that back.
    last = first + len(shown) - 1
    onward = f" For more, use offset={last + 1}." if last < len(lines) else ""
    return "".join(shown).removesuffix("\n") + f"\n[Lines {first}-{last} of {len(lines)}.{onward}]"
