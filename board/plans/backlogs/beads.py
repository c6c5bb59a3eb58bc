"""Beads' issues.jsonl."""

import json
import re
from typing import Any

from board.ids import as_id
from board.plans.backlogs import BacklogFile, Item, sections
from board.plans.document import PlanError

_TEXTS = {
    "description": "",
    "design": "Design",
    "acceptance_criteria": "Acceptance criteria",
    "notes": "Notes",
}
_USED = ("id", "title", "status", "priority", "issue_type", "dependencies", *_TEXTS)
_MEDIUM = 2


def read(source: BacklogFile) -> list[Item] | None:
    if not re.match(r'\s*\{.*"issue_type".*\}[^\S\n]*$', source.text, re.MULTILINE):
        return None
    items = {}
    for number, line in enumerate(source.text.split("\n"), start=1):
        try:
            issue = json.loads(line) if line.strip() else None
        except ValueError as error:
            fix = "Resolve any merge conflict in it, or export it again with `bd export`."
            raise PlanError(number, f"This is not valid JSON ({error}).", fix) from None
        if issue and "title" in issue:  # after a merge an issue may be there twice
            items[issue["id"]] = _item(source, issue, f"line {number}")
        elif issue:
            source.omissions.add("Lines that are no issues", str(number))
    return list(items.values())


def _item(source: BacklogFile, issue: dict[str, Any], place: str) -> Item:
    source.note_unused(issue, _USED)
    item = Item(
        as_id(issue["id"]),
        issue["title"],
        place,
        sections(*((title, issue.get(key)) for key, title in _TEXTS.items())),
        source.status(issue.get("status")),
        _MEDIUM - int(issue.get("priority", _MEDIUM)),
        is_group=issue.get("issue_type") == "epic",
    )
    for link in issue.get("dependencies") or ():
        other = as_id(link["depends_on_id"])
        if link["type"] == "parent-child":
            item.parent = other
        elif link["type"] in ("blocks", "waits-for"):
            item.after.append(other)
        else:
            source.omissions.add("Kinds of link that order no cards", link["type"])
    return item
