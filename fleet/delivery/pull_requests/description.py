"""A request's description, which fleet shares with people and with the repository's template.

Each part that fleet writes stands between two hidden lines, the first of which has its digest.
Fleet replaces only a part that still matches its digest. All other text is a person's, and stays.
"""

import hashlib
import re
from typing import Literal

from fleet.git.repository import Repository
from mcp_servers.text import encodable

Part = Literal["summary", "tests"]

_HEADINGS: dict[Part, str] = {
    "summary": r"summary|description|overview|what(?! type| kind)|(?<!of )changes|proposed",
    "tests": r"test|verif|validat",
}
# Where the three forges look, in lower case.
_TEMPLATES = (
    ".gitlab/merge_request_templates/default.md",
    *(
        f"{folder}pull_request_template{extension}"
        for folder in (".forgejo/", ".gitea/", ".github/", "", "docs/")
        for extension in (".md", ".txt", "")
    ),
)
_MAX_TEMPLATE_CHARS = 10_000
_FRONT_MATTER = re.compile(r"\A---\s*\n(?:\w+:.*\n)(?:.*\n)*?---\s*\n")
# Comments and code come first in this pattern, because a `#` in them begins no heading.
_HEADING = re.compile(
    r"(?s:<!--.*?-->|^```.*?^```)|^(?P<heading>#{1,6} .*|\*\*.+\*\*:?[ \t\r]*)$", re.MULTILINE
)


async def template_at(repository: Repository, commit: str) -> str:
    """The repository's template for pull requests, or an empty text."""
    folders = sorted({path.rpartition("/")[0] + "/" for path in _TEMPLATES if "/" in path})
    listed = await repository.git.fields("ls-tree", "-z", "--full-tree", commit, ".", *folders)
    entries = (each.split(maxsplit=3) for each in listed)
    blobs = {path.lower(): blob for mode, _, blob, path in entries if mode.startswith("100")}
    if not (blob := next((blobs[path] for path in _TEMPLATES if path in blobs), None)):
        return ""
    text = (await repository.git("cat-file", "blob", blob)).removeprefix("\ufeff")
    return _FRONT_MATTER.sub("", encodable(text)[:_MAX_TEMPLATE_CHARS])


def with_part(description: str, part: Part, text: str) -> str:
    """The description with fleet's `text` in its place, or under the heading that asks for it.

    With no such heading, the summary goes at the top, and any other part is left out.
    """
    new = f"<!-- fleet's {part} {_digest(text)} -->\n\n{text}\n\n<!-- end of fleet's {part} -->"
    if old := _untouched(description, part):
        return description[: old.start()] + new + description[old.end() :]
    for found in _HEADING.finditer(description):
        heading = found["heading"] or ""
        if part == _part_for(heading):
            return f"{description[: found.end()]}\n\n{new}\n{description[found.end() :]}"
    return f"{new}\n\n{description}".strip() if part == "summary" else description


def others_length(description: str, part: Part) -> int:
    """How much of the description stays when this part is replaced."""
    old = _untouched(description, part)
    return len(description) - (len(old[0]) if old else 0)


def _part_for(heading: str) -> Part | None:
    """The last that fits, since "What was tested" asks for no summary."""
    return next((p for p in reversed(_HEADINGS) if re.search(_HEADINGS[p], heading, re.I)), None)


def _untouched(description: str, part: Part) -> re.Match[str] | None:
    # A look-ahead, so that a first line whose last was deleted does not hide the next part.
    start = rf"^<!-- fleet's {part} (\w+) -->"
    whole = re.compile(rf"{start}((?:(?!{start}).)*?)^<!-- end of fleet's {part} -->", re.M | re.S)
    return next((f for f in whole.finditer(description) if f[1] == _digest(f[2])), None)


def _digest(text: str) -> str:
    """It ignores white space, since a browser changes the ends of lines."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]
