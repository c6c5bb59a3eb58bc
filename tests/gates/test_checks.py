"""Checks on trees other than the card's own."""

import sys

from tests.support.scripted_server import finish, write


def test_a_check_that_only_lacks_the_build_proves_nothing(project):
    project.commit({".gitignore": "app\n", "Makefile": "test:\n\techo true >app\n"})
    project.configure('verify = "make test"')
    project.add("a", "--verify", "sh ./app")
    project.fleet("run")
    assert project.card("a")["evidence"]["grade"] == "passed"


def test_a_pytest_that_cannot_report_is_run_as_it_is(project):
    command = f"{sys.executable} -m pytest -p no:junitxml -p no:cacheprovider"
    project.configure('permissions.sandbox = "off"\nchecks.evidence = false')
    steps = [write("test_a.py", "def test_a():\n    pass\n"), finish()]
    project.add("a", "--verify", f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {command}", steps=steps)
    project.fleet("run")
    assert project.card("a")["attempts"] == 0
