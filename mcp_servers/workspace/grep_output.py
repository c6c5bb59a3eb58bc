"""Turns the output of `git grep --null --column` into short lines that still show their match."""

import re

from mcp_servers.sandbox.output import Output

LINE_CHARS = 300
MAX_LINE_BYTES = 50_000_000
_CHARS_BEFORE_MATCH = 100
_CHAR_BYTES = 4
# The path, the line's number and the match's column. A line of context has no column.
_FIELDS = re.compile(rb"^([^\0\n]*)\0(\d+)\0(?:(\d+)\0)?(.*)", re.MULTILINE)
_FIELDS_UNDER_HEADING = re.compile(rb"^()(\d+)\0(?:(\d+)\0)?(.*)", re.MULTILINE)


class GrepOutput(Output):
    """Shortens lines as they come, since one of them may be longer than all that is kept."""

    def __init__(self, *, has_headings: bool) -> None:
        super().__init__()
        self._fields = _FIELDS_UNDER_HEADING if has_headings else _FIELDS
        self._line = bytearray()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        ended, newline, rest = data.rpartition(b"\n")
        if newline:
            lines = bytes(self._line) + ended + newline
            super().pipe_data_received(fd, self._fields.sub(_shown, lines))
            self._line.clear()
        self._line += rest[: MAX_LINE_BYTES - len(self._line)]


def _shown(line: re.Match[bytes]) -> bytes:
    path, number, column, text = line.groups()
    excerpt = _excerpt(text.removesuffix(b"\r"), int(column or 1) - 1)
    return (b":" if column else b"-").join([*filter(None, [path]), number, excerpt])


def _excerpt(text: bytes, match_at: int) -> bytes:
    if len(text) <= LINE_CHARS:
        return text
    # One character more than fits on each side shows whether anything is left out there.
    reach = (LINE_CHARS + 1) * _CHAR_BYTES
    before = text[max(match_at - reach, 0) : match_at].decode(errors="replace")
    after = text[match_at : match_at + reach].decode(errors="replace")
    room = max(_CHARS_BEFORE_MATCH, LINE_CHARS - len(after))
    start = max(len(before) - room, 0)
    near, end = before + after, start + LINE_CHARS
    return f"{'…' if start else ''}{near[start:end]}{'…' if len(near) > end else ''}".encode()
