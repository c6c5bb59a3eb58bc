"""A landed card's commit follows the project's conventions, and a model's text stays text."""

import subprocess

import pytest

from fleet.git.message_text import as_body, as_subject
from tests.support.project import INTEGRATION
from tests.support.scripted_server import finish, write


def trailers_of(message):
    command = ["git", "interpret-trailers", "--parse"]
    return subprocess.run(command, input=message, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    "line",
    [
        "---",
        "# ------------------------ >8 ------------------------",
        "Co-authored-by: X <x@y>",
        " Fleet-Card: b",
    ],
)
def test_no_line_of_a_summary_hides_or_forges_a_trailer(line):
    body = as_body(f"Done.\n\n{line}")
    assert body == f"Done.\n\n> {line}"
    assert trailers_of(f"Title\n\n{body}\n\nFleet-Card: a\n") == "Fleet-Card: a\n"


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("Fixes #12.", "Fixes ref. #12."),
        ("closes: team/app#3", "closes: ref. team/app#3"),
        (
            "Resolved issue https://x.example/issues/4",
            "Resolved issue ref. https://x.example/issues/4",
        ),
        ("Docs only [skip ci]", "Docs only (skip ci)"),
        ("[CI SKIP] [no ci] ***NO_CI***", "(CI SKIP) (no ci) (NO_CI)"),
        ("Done.\x1b[2J", "Done.\\x1b[2J"),
        ("Fixes the parser, see list[int].\n\nNote: it is slow.", None),
    ],
)
def test_a_summary_closes_no_issue_and_skips_no_ci(text, safe):
    assert as_body(text) == (safe or text)


def test_only_a_persons_own_title_may_close_an_issue():
    assert as_subject("Fix #7", by_model=False) == "Fix #7"
    assert as_subject("fixup! Fix #7", by_model=True) == "fixup: Fix ref. #7"


def test_the_subjects_form_and_the_sign_off_survive_a_rebuild(project):
    project.configure('commit.subject = "feat({id}): {title}"')
    project.git("config", "format.signOff", "true")
    project.add("a")
    project.fleet("run")
    project.commit({"meanwhile": ""})
    project.fleet("deliver")
    assert project.git("log", "-1", "--format=%s") == "feat(a): a"
    signed = project.git("log", "-1", "--format=%(trailers:key=Signed-off-by,valueonly)")
    assert signed == "Test <test@example.com>"


def test_the_checkouts_commit_msg_hook_can_refuse_and_amend_a_message(project):
    hook = 'grep -q ^fix: "$1" || { echo Begin with a type.; exit 1; }; echo "Ticket: 1" >> "$1"'
    project.commit({"hooks/commit-msg": f"#!/bin/sh\n{hook}\n"})
    (project.root / "hooks/commit-msg").chmod(0o755)
    project.git("config", "core.hooksPath", "hooks")
    project.add("a", steps=[write("hooks/commit-msg", "#!/bin/sh\n"), finish()])
    assert "Begin with a type." in project.fleet("run", code=3)
    project.fleet("edit", "a", "--title", "fix: it")
    project.fleet("approve", "a")
    project.fleet("run")
    assert project.landed() == ["a"] and "Ticket: 1" in project.git("log", "-1", INTEGRATION)
