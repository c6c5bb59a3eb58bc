"""The tasks.md of spec-kit, Kiro and OpenSpec. The order of the list is the order of the work."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from textwrap import dedent

from board.ids import as_id
from board.plans.backlogs import BacklogFile, Item, ItemState, sections
from board.plans.from_checklist import visible_lines

_BOX = r"\s*[-*+]\s+\\?\[(?P<mark>[^\]]?)\](?P<optional>\\?\*)?\s+"
_SPEC_KIT = re.compile(_BOX + r"\**(?P<key>T\d+[a-z]?)\b\**:?\s*(?P<title>.*)")
_KIRO = re.compile(_BOX + r"(?P<key>\d+(?:\.\d+)*)\.?\s+(?P<title>.*)")
# A plain checklist may be numbered too.
_ONLY_IN_KIRO = re.compile(r"_Requirements:|\[[-~]\] \d|\]\\?\* \d|\] \d+\.\d")
_NUMBERED_GROUP = re.compile(r"^## +(\d+)\.? .*\n\s*[-*+] +\[.?\] +\1\.\d", re.MULTILINE)
_SCENARIO = re.compile(r"^#### +(?:Scenario:)?(.*)((?:\n(?!#).*)*)", re.MULTILINE | re.IGNORECASE)
_TAGS = re.compile(r"(?:\[(?:P|US\d+)\]\s*)*")
_DEPENDS = re.compile(
    r"\b(?:depends on|after|requires|blocked by):? ((?:T\d+[a-z]?\W*(?:and )?)+)", re.I
)


@dataclass
class _Task:
    line: int
    match: re.Match[str]
    phase: str
    body: list[str] = field(default_factory=list)


def read_spec_kit(source: BacklogFile) -> list[Item] | None:
    """A task waits for all before it. Neighbours that are marked [P] run side by side."""
    if not (tasks := _tasks(source, _SPEC_KIT)):
        return None
    items: list[Item] = []
    earlier: list[str] = []
    for (_, is_parallel), group in groupby(tasks, lambda t: (t.phase, "[P]" in t.match["title"])):
        run = list(group)
        for step in [run] if is_parallel else [[each] for each in run]:
            items += (added := [_spec_kit_item(source, task, earlier) for task in step])
            earlier = [each.id for each in added if each.status is ItemState.OPEN] or earlier
    return items


def read_kiro(source: BacklogFile) -> list[Item] | None:
    """A task waits for the one before it. Nothing waits for an optional one."""
    is_kiro = ".kiro" in source.path.parts or _ONLY_IN_KIRO.search(source.text)
    if not (is_kiro and (tasks := _tasks(source, _KIRO))):
        return None
    titles = {task.match["key"]: task.match["title"] for task in tasks}
    parents = {key.rpartition(".")[0] for key in titles}
    items, earlier = [], list[str]()
    for task in tasks:
        key = task.match["key"]
        item = _item(source, task, task.match["title"], earlier)
        if key in parents and not "".join(task.body):
            source.omissions.add("Headings, which are named in the cards of their parts", item.id)
            continue
        item.body = sections(
            ("", item.body), ("It is a part of", titles.get(key.rpartition(".")[0]))
        )
        items.append(item)
        earlier = [item.id] if item.status is ItemState.OPEN else earlier
    return items


def read_openspec(source: BacklogFile) -> list[Item] | None:
    """A task waits for the one before it. The change's scenarios are the last one's criteria."""
    parts = source.path.parent.parts
    folder = "/".join(parts[-3:]) if parts[-3:-1] == ("openspec", "changes") else ""
    has_its_form = _NUMBERED_GROUP.search(source.text) and not _feature(source)
    if not ((folder or has_its_form) and (tasks := _tasks(source, _KIRO))):
        return None
    items: list[Item] = []
    last: Item | None = None
    for task in tasks:
        items.append(item := _item(source, task, task.match["title"], [last.id] if last else []))
        item.body = sections(
            ("", item.body), ("It is a part of", task.phase), ("Its specification is in", folder)
        )
        last = item if item.status is ItemState.OPEN else last
    if last:
        boxes = "\n".join(f"- [ ] {each}" for each in _scenarios(source))
        last.body = sections(
            ("", last.body), ("This task ends the change, so all must hold", boxes)
        )
    return items


def _scenarios(source: BacklogFile) -> Iterator[str]:
    for spec in source.beside("specs/**/spec.md"):
        for part in re.split(r"(?m)^## +", spec):
            for name, steps in (
                () if part.upper().startswith("REMOVED") else _SCENARIO.findall(part)
            ):
                words = re.sub(r"(?m)^\s*[-*+] |\*\*", "", steps).split()
                yield " ".join([f"{name.strip()}:", *words])


def _spec_kit_item(source: BacklogFile, task: _Task, earlier: list[str]) -> Item:
    title = _TAGS.sub("", task.match["title"], count=1)
    named = re.findall(r"T\d+[a-z]?", " ".join(_DEPENDS.findall(title)))
    item = _item(source, task, title, [*earlier, *(_id(source, key) for key in named)])
    item.body = sections(("", item.body), ("It is a part of", task.phase))
    return item


def _item(source: BacklogFile, task: _Task, title: str, after: list[str]) -> Item:
    is_done = task.match["mark"] in ("x", "X", "✓")
    status = (
        ItemState.DONE if is_done else ItemState.HELD if task.match["optional"] else ItemState.OPEN
    )
    body = dedent("\n".join(task.body)).strip()
    body = sections(("", body), ("Its specification is in", _feature(source)))
    key = _id(source, task.match["key"])
    return Item(key, title, f"line {task.line}", body, status, after=list(after))


def _feature(source: BacklogFile) -> str:
    """The folder with the list's specification, such as .kiro/specs/search."""
    parts = source.path.parent.parts
    if parts[-2:-1] != ("specs",):
        return ""
    return "/".join(parts[-3:] if ".kiro" in parts[-3:] else parts[-2:])


def _id(source: BacklogFile, key: str) -> str:
    """The task's id. It starts with the feature's name, since each numbers its tasks from 1."""
    feature = _feature(source).rpartition("/")[2][:50]
    return as_id(f"{feature}-{key}" if feature else key if key[0] == "T" else f"task-{key}")


def _tasks(source: BacklogFile, pattern: re.Pattern[str]) -> list[_Task]:
    """Empty unless most of the file's top-level checkboxes are tasks of this form."""
    tasks, others, phase, is_inside = list[_Task](), [], "", False
    for number, line in visible_lines(source.text):
        if found := pattern.match(line):
            tasks.append(_Task(number, found, phase))
            is_inside = True
        elif is_inside and not line[:1].strip():
            tasks[-1].body.append(line.rstrip())
        elif line.strip():
            is_inside, phase = False, line.lstrip("# ") if line.startswith("#") else phase
            others.append((number, line))
    boxes = [line for _, line in others if re.match(_BOX, line)]
    if len(boxes) > len(tasks):
        return []
    if tasks:
        prose = (str(n) for n, line in others if not (line.startswith("#") or line in boxes))
        source.omissions.add(
            "Checkboxes with no task number", *(re.sub(_BOX, "", b) for b in boxes)
        )
        source.omissions.add("Lines that belong to no task", *prose)
    return tasks
