"""Parses a file that may have been pasted from a chat or typed in a word processor."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

_Parsed = TypeVar("_Parsed")

_FENCED = re.compile(r"(\s*)```\w*[^\S\n]*(\n.*\n)```\s*", re.DOTALL)
# Where a no-break space cannot be meant: at a line's start, and between a key and its value.
_ODD_SPACE = re.compile(
    r"""^[ \t\xa0"'\[{-]*+(?:[\w.$-]++["']?[^\S\n]*+[:=][^\S\n]*)?""", re.MULTILINE
)


def parse_pasted(text: str, parse: Callable[[str], _Parsed], failure: type[Exception]) -> _Parsed:
    """Parse the text without any Markdown fence around it. Lines keep their numbers.

    No-break spaces are replaced only if parsing raises `failure`. In text that parses, any
    character may be meant.
    """
    if (fenced := _FENCED.fullmatch(text)) and "\n```" not in fenced[2]:
        text = fenced[1] + fenced[2]
    try:
        return parse(text)
    except failure:
        if "\xa0" in text:
            with suppress(failure):
                return parse(_ODD_SPACE.sub(lambda found: found[0].replace("\xa0", " "), text))
        raise
