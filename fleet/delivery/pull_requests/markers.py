"""The hidden line by which fleet knows its own comments, and what each of them answers.

The forge is thus the record of what has been answered, after a crash and in a fresh clone too.
"""

import re
from collections.abc import Iterable

from fleet.delivery.forges import ForgeComment

# A reply that quotes fleet's comment has `> ` before it.
_MARKER = re.compile(r"^<!-- fleet: (.+) -->\s*\Z", re.MULTILINE)


def marked(text: str, keys: Iterable[str]) -> str:
    return f"{text}\n\n<!-- fleet: {' '.join(keys)} -->"


def is_marked(comment: ForgeComment) -> bool:
    return bool(_MARKER.search(comment.text))


def answered(comments: Iterable[ForgeComment], me: str) -> set[str]:
    markers = (_MARKER.search(each.text) for each in comments if each.author == me)
    return {key for found in markers if found for key in found[1].split()}
