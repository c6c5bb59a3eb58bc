"""Other tools' backlogs. The samples are model-written, in the shapes of public ones."""

import json

import pytest

from tests.support.scripted_server import finish, write

TASK_MASTER = {
    "master": {
        "tasks": [
            {"id": 1, "title": "Set up", "status": "done"},
            {
                "id": 2,
                "title": "Index é",
                "status": "pending",
                "priority": "high",
                "dependencies": [1],
            },
            {
                "id": 3,
                "title": "Search",
                "description": "By title.",
                "status": "in-progress",
                "dependencies": ["2.1"],
                "subtasks": [
                    {"id": 1, "title": "Parse", "details": "Quotes.", "status": "pending"}
                ],
            },
        ]
    }
}
BEADS = [
    {"id": "bd-1", "title": "Set up", "status": "closed"},
    {"id": "bd-0", "title": "Notes", "status": "open", "issue_type": "epic"},
    {
        "id": "bd-2",
        "title": "Index é",
        "priority": 1,
        "dependencies": [
            {"depends_on_id": "bd-1", "type": "blocks"},
            {"depends_on_id": "bd-0", "type": "parent-child"},
        ],
    },
    {
        "id": "bd-3",
        "title": "Search",
        "description": "By title.",
        "dependencies": [{"depends_on_id": "bd-0", "type": "blocks"}],
    },
]
SAME_BACKLOG = {
    "tasks.json": json.dumps(TASK_MASTER, indent=1, ensure_ascii=False),
    "issues.jsonl": "".join(json.dumps({"issue_type": "task", **each}) + "\n" for each in BEADS),
    "Jira.csv": (
        "Summary,Issue key,Status,Priority,Labels,Labels,Description,Outward issue link (Blocks)\n"
        "Set up,N-1,Done,Low,,,,N-2\nIndex é,N-2,To Do,High,a,b,,N-3\n"
        'Search,N-3,In Progress,Medium,,,"By title.\nFast.",\n'
    ),
    "Linear.csv": (
        "ID;Team;Title;Description;Status;Priority;Completed;Blocked by\n"
        "E-1;Eng;Set up;;Shipped;Low;2026-01-05;\nE-2;Eng;Index é;;Todo;High;;E-1\n"
        "E-3;Eng;Search;'- By title.;Backlog;No priority;;E-1, E-2\n"
    ),
}
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def cards(project):
    return {card["id"]: card for card in json.loads(project.fleet("list", "--json"))}


def imported(project, name, text, *options):
    project.put({name: text})
    return project.fleet("add", "--from", name, *options)


def order(project):
    return {name: card["after"] for name, card in cards(project).items()}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("name", SAME_BACKLOG)
def test_order_priority_and_done_marks_carry_over(project, name, saved):
    (project.root / name).write_bytes(SAVED_AS[saved](SAME_BACKLOG[name]))
    assert "Left out, as done (1)" in project.fleet("add", "--from", name)
    index, search = cards(project).values()
    assert (index["title"], index["priority"], index["after"]) == ("Index é", 1, [])
    assert search["after"] == [index["id"]] and "By title." in search["body"]
    assert "2 unchanged" in project.fleet("add", "--from", "-", stdin=SAME_BACKLOG[name])


def test_importing_again_updates_and_cancels_what_has_ended(project):
    assert "Labels" in imported(project, "j.csv", SAME_BACKLOG["Jira.csv"])
    later = SAME_BACKLOG["Jira.csv"].replace("To Do", "Done").replace("Search,", "Find,")
    preview = imported(project, "j.csv", later, "--dry-run")
    assert "cancel N-2" in preview and "update N-3  Find" in preview
    assert project.statuses() == {"N-2": "ready", "N-3": "waiting"}
    for _ in range(2):
        imported(project, "j.csv", later)
        assert project.statuses() == {"N-2": "cancelled", "N-3": "ready"}


def test_a_card_keeps_a_parent_that_fleet_itself_has_done(project):
    imported(project, "j.csv", SAME_BACKLOG["Jira.csv"])
    project.server.scripts["Index é"] = [write("index"), finish()]
    project.fleet("run", "N-2")
    imported(project, "j.csv", SAME_BACKLOG["Jira.csv"].replace("To Do", "Done"))
    assert order(project)["N-3"] == ["N-2"]


def test_what_cannot_carry_over_is_named(project):
    said = imported(
        project,
        "j.csv",
        "Summary,Issue key,Issue id,Status,Priority,Parent,Inward issue link (Blocks)\n"
        "Whole,N-1,100,Needs QA,P9,,\nPart,N-2,101,To Do,,100,\nLate,N-3,102,To Do,,,OTHER-7\n",
    )
    assert "Needs QA" in said and "P9" in said and "N-3 (OTHER-7)" in said
    assert project.statuses() == {"N-1": "waiting", "N-2": "ready", "N-3": "draft"}


def test_task_masters_other_tags_are_drafts(project):
    tags = {**TASK_MASTER, "spike": {"tasks": [{"id": 2, "title": "Try", "status": "pending"}]}}
    assert "Added as drafts (1): spike-2" in imported(project, "tasks.json", json.dumps(tags))
    assert "- [ ] Parse\n  Quotes." in cards(project)["task-3"]["body"]


def test_a_backlog_md_folder(project):
    def task(number, status="To Do", more=""):
        head = f"id: task-{number}\ntitle: 'Do {number}'\nstatus: {status}\nassignee: @me\n{more}"
        criteria = "<!-- AC:BEGIN -->\n- [ ] #1 Works\n<!-- AC:END -->"
        return f"---\n{head}\n---\n\n## Criteria\n{criteria}\n"

    project.put(
        {
            "backlog/tasks/task-10 - Ten.md": task(
                10, more="dependencies:\n  - task-2\n  - task-1"
            ),
            "backlog/tasks/task-2 - Two.md": task(2, more="priority: low"),
            "backlog/tasks/readme.md": "Tasks go here.",
            "backlog/completed/task-1 - One.md": task(1, "Done"),
            "backlog/drafts/task-3 - Three.md": task(3),
        }
    )
    project.fleet("add", "--from", "backlog/tasks/task-2 - Two.md")
    assert cards(project)["task-2"]["body"] == "## Criteria\n- [ ] #1 Works"
    assert "readme.md" in project.fleet("add", "--from", "backlog")
    assert project.statuses() == {"task-2": "ready", "task-10": "waiting", "task-3": "draft"}


def test_spec_kit_runs_in_order_but_for_parallel_neighbours(project):
    text = (
        "# Tasks\n\n## Phase 1: Setup\n\n- [ ] T001 Model\n- [X] T002 Lint\n\n## Phase 2: Story\n\n"
        "- [ ] T003 [P] [US1] Index\n- [ ] T004 [P] [US1] Store\n"
        "- [ ] T005 Search (depends on T001)\n"
        "\n```\n- [ ] T099 An example\n```\n## Review\n- [ ] All tasks have paths\n"
    )
    assert "All tasks have paths" in imported(project, "specs/7-find/tasks.md", text)
    short = {k[-1]: [each[-1] for each in v] for k, v in order(project).items()}
    assert short == {"1": [], "3": ["1"], "4": ["1"], "5": ["3", "4", "1"]}
    index = cards(project)["7-find-T003"]
    assert index["title"] == "Index" and "specs/7-find" in index["body"]


def test_kiro_gives_a_card_for_each_open_task(project):
    text = (
        "- [x] 1. Index\n  - [x] 1.1 Build\n  - [ ]* 1.2 Test\n\n- [-] 2. Search\n  - By title\n"
        "  - _Requirements: 1.1_\n\n- [ ] 3. Docs\n- [ ] 3.1 Write\n- [ ] 3.2 Publish\n"
    )
    imported(project, "tasks.md", text)
    assert order(project) == {
        "task-1.2": [],
        "task-2": [],
        "task-3.1": ["task-2"],
        "task-3.2": ["task-3.1"],
    }
    assert project.statuses()["task-1.2"] == "draft" and "Docs" in project.card("task-3.1")["body"]


def test_a_plain_checklist_names_what_it_leaves_out(project):
    said = imported(
        project, "todo.md", "Notes\n- [x] Old\n  - [ ] Rest\n- [-] Dropped\n- [ ] 1. New\n"
    )
    assert all(word in said for word in ("Old", "Rest", "Dropped", "no item (1): 1"))
    assert [card["title"] for card in cards(project).values()] == ["1. New"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("tasks.json", '{"tasks": [{"id": 1}]}', "Task Master"),
        ("a.jsonl", '{"id": "a", "title": "A", "issue_type": "task"}\n<<<<<<< HEAD\n', "line 2"),
        ("plan.yaml", "- title: a\n  status: done", "no key 'status'"),
        ("issues.jsonl", json.dumps({**BEADS[1], "priority": float("inf")}), "Beads"),
        *(
            ("plan.yaml", f"- title: a\n  verify: {check}\n", "single quotes")
            for check in (
                "! grep -q TODO README.md",
                "[ -f done ]",
                "[ $(wc -l < x) -eq 0 ]",
                "[cut -d, -f1]",
                'grep "issue #12" notes',
                '"grep \\bword notes"',
                "\n    - ! test -e x",
            )
        ),
    ],
)
def test_what_would_be_misread_is_refused(project, name, text, cause):
    project.put({name: text})
    assert cause in project.fleet("add", "--from", name, code=2) and not cards(project)


def test_a_title_that_yaml_cuts_is_reported(project):
    assert "YAML comment (1): 1" in imported(
        project, "p.yaml", "- title: Fix #12\n  verify: ls # ok"
    )
