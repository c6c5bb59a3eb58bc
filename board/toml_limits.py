"""Refuses TOML that would cost `tomllib` far more time and memory than its size suggests."""

import re

from board.errors import InvalidInput

MAX_DIGITS = 100
# Each dot in a key makes a table, which takes tomllib about a kilobyte.
MAX_DOTS = 200_000

_ESCAPE = re.compile(r'\\[\\"]')
# A string that is never closed matches too, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'""".*?(?:"{3,5}|\Z)|"[^"\n]*"?|' r"'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*", re.DOTALL
)
_LONG_NUMBER = re.compile(rf"\b\d\w{{{MAX_DIGITS}}}")


def check_toml_limits(text: str, max_depth: int) -> None:
    """Call this before parsing: the cost of a dotted key grows with the square of its depth."""
    syntax = _without_strings(text)
    if key := re.search(rf"(?:\.[ \t]*[\w-]+[ \t]*){{{max_depth}}}", syntax):
        raise InvalidInput(
            f"line {_line_of(key)}: A key is nested more than {max_depth} deep.",
            "Shorten the key. If it is meant as text, put quotes around it.",
        )
    if number := _LONG_NUMBER.search(syntax):
        raise InvalidInput(
            f"line {_line_of(number)}: A number has more than {MAX_DIGITS} digits.",
            "Use a smaller number. If it is meant as text, put quotes around it.",
        )
    if syntax.count(".") > MAX_DOTS:
        raise InvalidInput(
            f"Its keys and numbers have more than {MAX_DOTS:,} dots.",
            "Check that it is the right file.",
        )


def _without_strings(text: str) -> str:
    """Replace each string and comment with one letter. Lines keep their numbers."""
    unescaped = _ESCAPE.sub("x", text)
    return _STRING_OR_COMMENT.sub(lambda found: "x" + "\n" * found[0].count("\n"), unescaped)


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1
