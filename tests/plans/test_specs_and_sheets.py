"""BMAD, OpenSpec, and spreadsheets with columns of their own. The samples are model-written."""

import pytest

from board.plans.document import PlanError
from board.plans.reading import read_plan

TASKS = "## Tasks / Subtasks\n\n- [ ] Task 1: Index (AC: #1)\n  - [ ] 1.1: Add a file\n"


def story(key="2.1", status="Status: ready-for-dev", criteria="1. One\n2. Two"):
    start = f"# Story {key}: Find notes\n\n{status}\n\n## Acceptance Criteria\n\n{criteria}"
    return f"{start}\n\n{TASKS}\n## Dev Notes\n\nAdd no table.\n"


@pytest.mark.parametrize(
    ("written", "criteria"),
    [
        ("1. One\n   - [ ] part\n2. Two", ("1. One - part", "2. Two")),
        ("### AC1: A\n1. step\n### AC2: B\n```\ncode\n```", ("AC1: A 1. step", "AC2: B")),
        ("**AC1:** A\n- part\n\n**AC2:** B", ("**AC1:** A - part", "**AC2:** B")),
        ("Given a\nThen b\n\nGiven c\nThen d", ("Given a Then b", "Given c Then d")),
        ("- [ ] One\n- Two", ("One", "Two")),
        ("It works.", ("It works.",)),
    ],
)
def test_a_story_is_one_card_with_its_criteria_tasks_and_notes(written, criteria):
    (entry,) = read_plan(story(criteria=written), ".md").entries
    spec = entry.card.spec(())
    assert (entry.card.id, spec.title, spec.criteria) == ("story-2.1", "Find notes", criteria)
    assert "- Task 1: Index (AC: #1)\n  - 1.1: Add" in spec.body and "Add no table." in spec.body


@pytest.mark.parametrize(
    "typed", [(" ", "\N{NO-BREAK SPACE}"), (" 2.1:", ":"), ("Story 2.1: ", "")]
)
def test_a_story_that_is_typed_another_way_is_not_taken_for_a_checklist(typed):
    (entry,) = read_plan(story().replace(*typed), ".md").entries
    assert (entry.card.title, entry.card.spec(()).criteria) == ("Find notes", ("1. One", "2. Two"))


def test_the_stories_of_epics_follow_each_other():
    one = "### Story {}: A\n\n**Acceptance Criteria:**\n\n**Given** a\n**Then** b\n\n**Notes:** n\n"
    plan = read_plan(f"## Epic 1\n{one.format(1.1)}## Epic 2\nIts goal.\n{one.format(2.1)}", ".md")
    first, second = (each.card for each in plan.entries)
    assert second.after == ["story-1.1"] and first.spec(()).criteria == ("**Given** a **Then** b",)
    assert list(plan.omissions.lines()) == ["Lines that belong to no story (1): 11"]


def test_folders_of_bmad_and_openspec(project):
    change = "openspec/changes/export"
    scenario = "#### Scenario: {}\n- **WHEN** asked\n- **THEN** a file comes\n"
    project.put(
        {
            "stories/1.1.story.md": story("1.1", "## Status\n\nDone"),
            "stories/1.2.story.md": story("1.2", "**Status:** Approved"),
            "stories/1.10.story.md": story("1.10", "Status: drafted"),
            f"{change}/proposal.md": "## Why\n",
            f"{change}/tasks.md": "## 1. Core\n- [ ] 1.1 A\n- [x] 1.2 B\n## 2. Docs\n- [ ] 2.1 C\n",
            f"{change}/specs/data/spec.md": f"## ADDED Requirements\n{scenario.format('CSV')}"
            f"## REMOVED Requirements\n{scenario.format('XML')}",
        }
    )
    assert "Left out, as done (1): story-1.1" in project.fleet("add", "--from", "stories")
    later = project.card("story-1.10")
    assert (later["after"], later["status"]) == (["story-1.2"], "draft")
    assert project.card("story-1.2")["status"] == "ready"

    project.fleet("add", "--from", change)
    first, last = project.card("task-1.1"), project.card("task-2.1")
    assert last["after"] == ["task-1.1"] and "1. Core" in first["body"] and change in first["body"]
    assert last["body"].endswith(":\n- [ ] CSV: WHEN asked THEN a file comes")


def test_a_sheets_own_columns_are_named_and_finished_rows_do_not_run():
    text = "Title;Owner;Due;Reviewer;Tag;Tag;Status\nA;Ann;May;Bo;x;y;To do\nB;;;;;;Done\n"
    plan = read_plan(text, ".csv")
    assert [(each.card.title, each.card.draft) for each in plan.entries] == [("A", 0), ("B", 1)]
    assert next(plan.omissions.lines()).endswith("(5): Owner, Due, Reviewer, Tag, Status")


@pytest.mark.parametrize(
    ("column", "key"),
    [("afer", "after"), ("Verfiy", "verify"), ("bdoy", "body"), ("Depends on", "after")],
)
def test_a_column_that_was_meant_as_a_key_is_an_error(column, key):
    with pytest.raises(PlanError, match=f"Did you mean '{key}'"):
        read_plan(f"title,{column}\nA,x\n", ".csv")
