"""Cards add lines at one place. The rule itself is in `test_additions_rule.py`."""

import pytest

from tests.merge.test_queue import held_then_approved
from tests.support.scripted_server import bash, finish

pytestmark = pytest.mark.slow

FILES = {"app.py": "import os\n\nprint(os.name)\n", "CHANGES.md": "- Began.\n"}


def adding(module):
    return [bash(f"sed -i '1a import {module}' app.py; echo '- {module}' >> CHANGES.md"), finish()]


def lines_of(project, *revision):
    imports = project.text("app.py", *revision).split("\n\n")[0].split()[3::2]
    return imports, project.text("CHANGES.md", *revision).split()[3::2]


def test_they_land_and_are_undone_delivered_and_reverted_with_no_agent(project):
    project.commit(FILES)
    project.configure('verify = "python3 app.py"')
    project.add("re", steps=adding("re"))
    project.fleet("run")
    held_then_approved(project, {name: adding(name) for name in ("sys", "abc", "time")})
    project.server.requests.clear()
    project.fleet("run")
    assert lines_of(project) == (["abc", "sys", "time", "re"], ["re", "sys", "abc", "time"])

    before = project.card("time")
    project.fleet("undo", "re", "--yes")
    assert lines_of(project) == (["abc", "sys", "time"], ["sys", "abc", "time"])
    assert project.card("time")["evidence"] == before["evidence"] is not None
    assert not project.events("time", "card_withdrawn")

    project.fleet("deliver", "abc")
    assert lines_of(project, "HEAD") == (["abc"], ["abc"])
    project.fleet("deliver")
    project.fleet("undo", "sys", "--yes")
    project.fleet("run")
    assert lines_of(project) == (["abc", "time"], ["abc", "time"])
    assert not project.server.requests


def test_with_no_check_the_agent_gets_the_code_and_hears_of_the_undo(project):
    project.commit(FILES)
    project.add("re", steps=adding("re"))
    project.fleet("run")
    mend = bash("cat CHANGES.md; sed -i '/^[<=>]\\{7\\}/d; /import re/d' app.py")
    project.add("sys", steps=[*adding("sys"), mend, finish()])
    project.fleet("run")
    project.fleet("undo", "re", "--yes")
    assert "conflicts with the undoing of card re in app.py" in project.card("sys")["reason"]
    project.fleet("run")
    assert "The change of card re (re) was undone" in str(project.server.requests[-1])
    assert lines_of(project) == (["sys"], ["sys"])


def test_a_revert_spares_the_line_that_a_neighbour_added_too(project):
    project.commit({"requirements.txt": "attrs\n"})
    project.configure('verify = "true"')
    edit = "printf 'both\\n{}\\n' >> requirements.txt".format
    held_then_approved(project, {name: [bash(edit(name)), finish()] for name in ("one", "two")})
    project.fleet("run")
    project.fleet("deliver")
    project.fleet("undo", "one", "--yes")
    project.fleet("run")
    assert project.text("requirements.txt").split() == ["attrs", "both", "two"]
