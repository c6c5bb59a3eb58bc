"""`init` and `doctor` name the hooks that will not run, and offer checks that work."""

import re

import pytest

from tests.support.scripted_server import bash, finish

STAGED = "#!/bin/sh\n! git diff --cached | grep FORBIDDEN\n"
PUSHED = "#!/bin/sh\nread _ new _ old\n! git diff $old $new | grep FORBIDDEN\n"


def install(project, files):
    project.put(files)
    for name in files:
        (project.root / name).chmod(0o755)


@pytest.mark.parametrize(
    ("folder", "path", "script"),
    [
        ("hooks", "hooks/pre-commit", STAGED),
        ("hooks", "hooks/pre-push", PUSHED),
        (".husky/_", ".husky/pre-commit", STAGED),
        (".husky", ".husky/pre-commit", f'. "$(dirname "$0")/_/husky.sh"\n{STAGED}'),
    ],
    ids=["pre-commit", "pre-push", "husky 9", "husky 8"],
)
def test_the_offered_check_judges_the_cards_work(project, folder, path, script):
    install(project, {path: script})
    project.commit({path: script})
    install(project, {f".husky/_/{name}": "" for name in ("h", "pre-commit", "pre-push")})
    project.git("config", "core.hooksPath", folder)
    (offer,) = re.findall(r'^ +(".*")$', project.fleet("init"), re.MULTILINE)
    project.put({"fleet.toml": f"verify = [{offer}]"})
    project.add("a", steps=[bash("echo FORBIDDEN >f"), finish(), bash("echo fine >f"), finish()])
    project.fleet("run")
    assert project.text("f") == "fine"
    assert "A check takes the place of pre-" in project.fleet("doctor")


def test_doctor_says_which_hooks_run(project):
    names = ("pre-commit", "post-commit", "commit-msg")
    install(project, {f".git/hooks/{name}": "#!/bin/sh\n" for name in names})
    said = project.fleet("doctor")
    assert "pre-commit, post-commit will not run" in said and "commit-msg runs" in said
    assert "commit a copy of .git/hooks/pre-commit as scripts/pre-commit" in said


def test_a_project_without_hooks_hears_nothing_of_them(project):
    assert "hooks:" not in project.fleet("init")
