"""The CSV exports of Jira and Linear."""

import re
from collections import defaultdict

from board.ids import as_id
from board.plans.backlogs import BacklogFile, Item, ItemState, sections
from board.plans.document import key_of
from board.plans.from_table import cells_under

_BLOCKED_BY = "inward_issue_link_(blocks)"
_BLOCKS = "outward_issue_link_(blocks)"
_CRITERIA = "custom_field_(acceptance_criteria)"
_JIRA_PARENTS = ("parent_key", "parent", "parent_id", "custom_field_(epic_link)")
_JIRA = ("summary", "issue_key", "issue_id", "issue_type", "status", "status_category", "priority")
_LINEAR = ("id", "title", "status", "priority", "parent_issue", "blocked_by", "blocks")
_LINEAR_ENDS = {
    "canceled": ItemState.DROPPED,
    "completed": ItemState.DONE,
    "archived": ItemState.DROPPED,
}


class _Row(defaultdict[str, list[str]]):
    """A column may be there several times."""

    def one(self, *keys: str) -> str:
        return next((cell for key in keys for cell in self[key]), "")

    def ids(self, key: str) -> list[str]:
        return [as_id(each) for cell in self[key] for each in re.findall(r"[^\s,;]+", cell)]


def read_jira(source: BacklogFile) -> list[Item] | None:
    used = (*_JIRA, *_JIRA_PARENTS, "description", _CRITERIA, _BLOCKED_BY, _BLOCKS)
    if (rows := _rows(source, {"summary", "issue_key"}, used)) is None:
        return None
    keys = {row.one("issue_id"): row.one("issue_key") for _, row in rows if row["issue_id"]}
    items = []
    for place, row in rows:
        parent, is_done = row.one(*_JIRA_PARENTS), row.one("status_category") == "Done"
        item = Item(
            as_id(row.one("issue_key")),
            row.one("summary"),
            place,
            sections(("", row.one("description")), ("Acceptance criteria", row.one(_CRITERIA))),
            ItemState.DONE if is_done else source.status(row.one("status")),
            source.priority(row.one("priority")),
            row.ids(_BLOCKED_BY),
            as_id(keys.get(parent, parent)) if parent else None,
            is_group=row.one("issue_type") == "Epic",
        )
        items.append(item)
    return _with_outward_links(items, [row.ids(_BLOCKS) for _, row in rows])


def read_linear(source: BacklogFile) -> list[Item] | None:
    used = (*_LINEAR, *_LINEAR_ENDS, "description")
    if (rows := _rows(source, {"id", "title", "team", "status"}, used)) is None:
        return None
    items = []
    for place, row in rows:
        ended = next((status for key, status in _LINEAR_ENDS.items() if row[key]), None)
        # Linear puts a quote before text that a spreadsheet would take for a formula.
        title, body = (re.sub(r"^'(?=[-+=@>])", "", row.one(k)) for k in ("title", "description"))
        status, priority = (
            ended or source.status(row.one("status")),
            source.priority(row.one("priority")),
        )
        links = row.ids("blocked_by"), next(iter(row.ids("parent_issue")), None)
        items.append(Item(as_id(row.one("id")), title, place, body, status, priority, *links))
    return _with_outward_links(items, [row.ids("blocks") for _, row in rows])


def _rows(
    source: BacklogFile, needed: set[str], used: tuple[str, ...]
) -> list[tuple[str, _Row]] | None:
    if (table := cells_under(source.text, needed, source.omissions)) is None:
        return None
    rows = []
    for line, cells in table:
        source.note_unused(dict(cells), used)
        row = _Row(list)
        for name, cell in cells:
            row[key_of(name)].append(cell)
        rows.append((f"line {line}", row))
    return rows


def _with_outward_links(items: list[Item], blocked: list[list[str]]) -> list[Item]:
    by_id = {item.id: item for item in items}
    for item, others in zip(items, blocked, strict=True):
        for other in filter(None, map(by_id.get, others)):
            other.after.append(item.id)
    return items
