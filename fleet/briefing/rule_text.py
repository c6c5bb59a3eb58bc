"""Finds the imports and the sections of a rules file. Code and comments hold neither."""

import re
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

# Emphasis would split a path such as `__init__.py`.
_PARSER = MarkdownIt().disable("emphasis")
_IMPORT = re.compile(r"(?<![^\s(*_\"'])@((?:\\ |\S)+)")
_PUNCTUATION = ".,;:!?)*_\"'"


@dataclass(frozen=True)
class Section:
    text: str
    # The same for two sections that say the same, however they are wrapped.
    words: str


def imports(text: str) -> list[str]:
    """The paths that follow an @. Some may be no files, but names of people or of packages."""
    spans = (span for block in _PARSER.parse(text) for span in block.children or ())
    found = (
        path for span in spans if span.type == "text" for path in _IMPORT.findall(span.content)
    )
    paths = (path.partition("#")[0].rstrip(_PUNCTUATION).replace("\\ ", " ") for path in found)
    return list(dict.fromkeys(filter(None, paths)))


def sections(text: str) -> list[Section]:
    """Split at the headings of the first two levels. Deeper ones depend on those above them."""
    lines = text.split("\n")
    starts = {
        token.map[0]
        for token in _PARSER.parse(text)
        if token.type == "heading_open" and token.tag in ("h1", "h2") and token.map
    }
    parts = ["\n".join(lines[a:b]) for a, b in pairwise(sorted({0, *starts, len(lines)}))]
    # Copies for several tools often differ only in the file's title.
    untitled = re.sub(r"\A# .*\n(?=\s*\S)", "", parts[0])
    words = (" ".join(part.split()) for part in (untitled, *parts[1:]))
    return list(map(Section, parts, words))
