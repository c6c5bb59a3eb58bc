"""A task of Backlog.md: a Markdown file with YAML front matter."""

import re

from board.ids import as_id
from board.plans.backlogs import BacklogFile, Item, ItemState, sections
from board.plans.document import key_of
from board.plans.from_yaml import read_yaml

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)
_MARKER = re.compile(r"^<!-- [A-Z:_]+:(BEGIN|END) -->\n?", re.MULTILINE)
_USED = ("id", "title", "status", "priority", "dependencies", "parent_task_id", "references")
_FOLDERS = {"drafts": ItemState.HELD, "completed": ItemState.DONE}


def read(source: BacklogFile) -> list[Item] | None:
    parts = _FRONT_MATTER.fullmatch(source.text)
    if not (parts and {"id", "title", "status"} <= set(re.findall(r"(?m)^(\w+):", parts[1]))):
        return None
    # Older versions wrote `assignee: @name`, which is not YAML.
    parsed = read_yaml(
        re.sub(r"(?m)^(assignee|reporter):.*@.*$", r"\1: set", parts[1]), source.omissions
    )
    assert isinstance(parsed, dict)
    fields = {key_of(key): value for key, value in parsed.items()}
    source.note_unused(fields, _USED)
    references = "\n".join(_listed(fields.get("references")))
    item = Item(
        as_id(fields["id"]),
        fields["title"],
        source.path.name,
        sections(("", _MARKER.sub("", parts[2])), ("References", references)),
        source.status(fields["status"]),
        source.priority(fields.get("priority")),
        [_named(each, fields["id"]) for each in _listed(fields.get("dependencies"))],
        fields.get("parent_task_id") and _named(fields["parent_task_id"], fields["id"]),
    )
    if item.status is ItemState.OPEN:
        item.status = _FOLDERS.get(source.path.parent.name, item.status)
    return [item]


def _named(other: str, own_id: str) -> str:
    """The id that a link means. A link may have the default prefix `task-`, or none."""
    prefix = own_id.rpartition("-")[0]
    number = re.fullmatch(r"(?:task-)?([\d.]+)", other, re.IGNORECASE)
    return as_id(f"{prefix}-{number[1]}" if number and prefix.lower() != "draft" else other)


def _listed(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]
