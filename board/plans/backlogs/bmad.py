"""BMAD's stories: a file for each, or many in an epics.md. A story is one card."""

import re
from itertools import pairwise
from textwrap import indent

from board.ids import as_id
from board.plans.backlogs import BacklogFile, Item, ItemState, sections
from board.plans.from_checklist import visible_lines

_STORY = re.compile(
    r"(?P<level>#{1,4})\s+\**Story\s+(?P<key>\d+(?:[.-]\d+)+[a-z]?)\b[\s*:.\u2013\u2014-]*(?P<title>.*)",
    re.IGNORECASE,
)
_CRITERIA = re.compile(r"^(?:(#+) +|\*\*)Acceptance\s+Criteria\b.*\n?", re.I | re.M)
_STATUS = re.compile(r"^[#* ]*Status\b[*: ]*\s*?\n?\W*([a-z][a-z -]*)", re.I | re.M)
_TASKS = re.compile(r"^## +Tasks */ *Subtasks", re.I | re.M)
_BOX = re.compile(r"^([ \t]*[-*+]) +\[ \] +", re.MULTILINE)
_CODE_OR_TABLE = re.compile(r"^[ \t]*(?:```|\|)", re.MULTILINE)
# What may start a criterion. The first that a story uses counts, and the others are its parts.
_STARTS = [
    re.compile(start, re.MULTILINE)
    for start in (
        r"^#+ +",
        r"^(?=\**AC\W*\d)",
        r"^(?=\d+[.)] )",
        r"^(?:[-*+] +)?(?=\**Given\b)",
        r"^[-*+] +(?:\[ \] +)?",
        r"\A",
    )
]


def read(source: BacklogFile) -> list[Item] | None:
    text = source.text.replace("\N{NO-BREAK SPACE}", " ")
    if not _CRITERIA.search(text):
        return None
    lines, items, last = text.split("\n"), [], 0
    headings = [(n, line) for n, line in visible_lines(text) if re.match("#+ ", line)]
    for at, (number, heading) in enumerate(headings):
        if number > last and (story := _STORY.match(heading)):
            ends = (n for n, other in headings[at + 1 :] if other.index(" ") <= len(story["level"]))
            _note_unused(source, lines, last, number - 1)
            last = next(ends, len(lines) + 1) - 1
            items.append(_item(source, story, number, "\n".join(lines[number:last])))
    if items:
        _note_unused(source, lines, last, len(lines))
    elif _TASKS.search(text):  # a story whose title has no number
        number, heading = headings[0] if headings else (1, "")
        title = heading.lstrip("# ").removeprefix("Story:").strip()
        key = as_id(source.path.stem or title)
        items.append(Item(key, title, f"line {number}", _body(text), _state(source, text)))
    return in_order(items) or None


def in_order(stories: list[Item]) -> list[Item]:
    """Stories are written to be built one after another."""
    stories = sorted(stories, key=lambda each: list(map(int, re.findall(r"\d+", each.id))))
    left = (each for each in stories if each.status in (ItemState.OPEN, ItemState.HELD))
    for earlier, later in pairwise(left):
        later.after = [earlier.id]
    return stories


def _note_unused(source: BacklogFile, lines: list[str], start: int, end: int) -> None:
    prose = (str(n + 1) for n in range(start, end) if lines[n].strip() and lines[n][0] != "#")
    source.omissions.add("Lines that belong to no story", *prose)


def _item(source: BacklogFile, story: re.Match[str], line: int, text: str) -> Item:
    key = story["key"].replace("-", ".")
    title = story["title"].strip("* ") or f"Story {key}"
    return Item(f"story-{key}", title, f"line {line}", _body(text), _state(source, text))


def _state(source: BacklogFile, text: str) -> ItemState:
    status = _STATUS.search(text)
    return source.status(status and status[1].strip())


def _body(text: str) -> str:
    """A card's criteria are its unticked boxes, so criteria get one and tasks lose theirs."""
    if not (heading := _CRITERIA.search(text)):
        return text.strip()
    rest = text[heading.end() :]
    ends = rf"^#{{1,{len(heading[1])}}} " if heading[1] else r"^#+ |^\*\*(?!AC)[^*\n]+:\*\*"
    end = found.start() if (found := re.search(ends, rest, re.MULTILINE)) else len(rest)
    before, after = (_BOX.sub(r"\1 ", part) for part in (text[: heading.end()], rest[end:]))
    return sections(("", before), ("", _boxes(rest[:end])), ("", after))


def _boxes(criteria: str) -> str:
    lead, *parts = next(start for start in _STARTS if start.search(criteria)).split(criteria)
    boxes = []
    for part in (_BOX.sub(r"\1 ", each) for each in parts if each.strip()):
        end = found.start() if (found := _CODE_OR_TABLE.search(part)) else len(part)
        boxes += [f"- [ ] {' '.join(part[:end].split())}", indent(part[end:].rstrip(), "  ")]
    return sections(("", lead), ("", "\n".join(filter(None, boxes))))
