"""Tells which tool a backlog comes from."""

from collections.abc import Callable

from board.plans.backlogs import (
    BacklogFile,
    Item,
    backlog_md,
    beads,
    bmad,
    task_lists,
    task_master,
    trackers,
)
from board.plans.document import PlanError

_MARKDOWN = (".md", ".markdown")
_TABLES = (".csv", ".tsv")
# Each reader returns None for a text that is not in its format.
_READERS: list[tuple[str, tuple[str, ...], Callable[[BacklogFile], list[Item] | None]]] = [
    ("Beads", (".jsonl", ".json"), beads.read),
    ("Task Master", (".json",), task_master.read),
    ("Backlog.md", _MARKDOWN, backlog_md.read),
    ("Jira", _TABLES, trackers.read_jira),
    ("Linear", _TABLES, trackers.read_linear),
    ("BMAD", _MARKDOWN, bmad.read),
    ("OpenSpec", _MARKDOWN, task_lists.read_openspec),
    ("spec-kit", _MARKDOWN, task_lists.read_spec_kit),
    ("Kiro", _MARKDOWN, task_lists.read_kiro),
]


def read_backlog(source: BacklogFile, suffix: str | None) -> tuple[str, list[Item]] | None:
    """The tool's name and the items. With no `suffix`, every reader is tried."""
    for tool, suffixes, read in _READERS:
        try:
            if (suffix is None or suffix in suffixes) and (items := read(source)) is not None:
                return tool, items
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise PlanError(
                None,
                f"It looks like a backlog of {tool}, but an item is not in that form ({error!r}).",
                "Check that each item has an id and a title, or export it again.",
            ) from None
    return None
