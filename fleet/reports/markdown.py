"""Escapes text from users and models, so that Markdown shows it literally."""

import re

from fleet.formatting import escape_controls, one_line


def literal(text: str) -> str:
    """Markdown for exactly this text. A word joiner keeps `@name` and `#1` from linking."""
    escaped = re.sub(
        r"[\\`*_\[\]<>|~&!#$]|^[-+=]", r"\\\g<0>", escape_controls(one_line(text, 1000))
    )
    return re.sub(r"[@#]", "\\g<0>\u2060", escaped)


def fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{escape_controls(text)}\n{fence}"
