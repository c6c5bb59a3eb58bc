"""Task Master's tasks.json, with or without tags."""

import json
import re
from typing import Any

from board.ids import as_id
from board.plans.backlogs import BacklogFile, Item, ItemState, sections

_USED = ("id", "title", "description", "details", "testStrategy", "status", "priority")


def read(source: BacklogFile) -> list[Item] | None:
    if not re.match(r"\s*\{", source.text) or '"tasks"' not in source.text:
        return None
    try:
        top = json.loads(source.text, strict=False)
    except ValueError:
        return None
    tags = {"master": top} if isinstance(top.get("tasks"), list) else top
    if not all(isinstance(each, dict) and "tasks" in each for each in tags.values()):
        return None
    items = []
    for tag, content in tags.items():
        for task in content["tasks"]:
            items.append(item := _item(source, "task" if tag == "master" else tag, task))
            # A tag is a separate line of work, such as a branch.
            if tag != "master" and "master" in tags and item.status is ItemState.OPEN:
                item.status = ItemState.HELD
    return items


def _item(source: BacklogFile, prefix: str, task: dict[str, Any]) -> Item:
    source.note_unused(task, (*_USED, "dependencies", "subtasks"))
    steps = "\n".join(_step(source, each) for each in task.get("subtasks") or ())
    body = sections(
        ("", task.get("description")),
        ("Details", task.get("details")),
        ("How to test it", task.get("testStrategy")),
        ("Steps", steps),
    )
    # 3.2 is the second step of task 3.
    needs = (str(each).partition(".")[0] for each in task.get("dependencies") or ())
    return Item(
        as_id(f"{prefix}-{task['id']}"),
        task["title"],
        f"task {task['id']}",
        body,
        source.status(task.get("status")),
        source.priority(task.get("priority")),
        [as_id(f"{prefix}-{number}") for number in needs],
    )


def _step(source: BacklogFile, subtask: dict[str, Any]) -> str:
    if source.status(subtask.get("status")) in (ItemState.DONE, ItemState.DROPPED):
        return f"- [x] {subtask['title']} ({subtask['status']})"
    keys = ("description", "details", "acceptanceCriteria", "testStrategy")
    about = sections(*(("", subtask.get(key)) for key in keys))
    return f"- [ ] {subtask['title']}\n{about}".strip().replace("\n", "\n  ")
