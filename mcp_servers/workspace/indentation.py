"""Converting the indentation that a model wrote to the kind that a file has."""

import re
from collections.abc import Iterator

_TAB_WIDTHS = (2, 3, 4, 8)
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)


def conversions(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Both texts with tabs for spaces, and with spaces for tabs, at each usual width of a tab."""
    for convert in (_with_tabs, _with_spaces):
        for width in _TAB_WIDTHS:
            if (converted := convert(old, width)) != old:
                yield converted, convert(new, width)


def _with_spaces(text: str, width: int) -> str:
    return _INDENT.sub(lambda indent: indent[0].expandtabs(width), text)


def _with_tabs(text: str, width: int) -> str:
    return _INDENT.sub(
        lambda indent: indent[0].replace(" " * width, "\t"), _with_spaces(text, width)
    )
