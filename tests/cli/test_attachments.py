"""`--attach`. The model is scripted."""

import json

import pytest

from board.errors import InvalidInput
from fleet.api import attaching
from fleet.project import Project
from tests.support.sample_files import pdf, picture
from tests.support.scripted_server import call, finish, write


def attach(project, name, content):
    (file := project.root.with_name(name)).write_bytes(content)
    return "--attach", str(file)


def test_documents_are_shown_and_outlive_their_files_and_gc(project):
    notes = attach(project, "notes.txt", "Café rules\r\n".encode("utf-16"))
    project.add("a", *notes, *attach(project, "spec.pdf", pdf("Use blue buttons")))
    project.root.with_name("notes.txt").unlink()
    project.fleet("gc", "--older-than", "0")
    project.fleet("run")
    opening = project.server.requests[0]["messages"][1]["content"]
    assert "Café rules\n" in opening and "Use blue buttons" in opening


def test_attachments_can_be_edited_and_survive_a_plans_update(project):
    project.put({"plan.yaml": "- {id: a, title: A}"})
    project.fleet("add", "--from", "plan.yaml")
    project.fleet("edit", "a", *attach(project, "mock.png", picture()))
    project.put({"plan.yaml": "- {id: a, title: A, body: More}"})
    project.fleet("add", "--from", "plan.yaml")
    assert [each["name"] for each in project.card("a")["attachments"]] == ["mock.png"]
    project.fleet("edit", "a", "--attach", "")
    assert project.card("a")["attachments"] == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"PK\x03\x04\0\0\0\x08\xff\xfe", "holds no text"),
        (lambda: b"", "holds no text"),
        (lambda: pdf(""), "holds no text"),
        (lambda: b"%PDF-1.4 cut", "Cannot read the PDF"),
        (lambda: picture()[:50], "damaged"),
        (lambda: picture((9000, 9000), mode="1", colour=0), "million pixels"),
        (lambda: b"x" * 20_000_001, "over 20 MB"),
    ],
)
def test_a_file_that_cannot_be_shown_is_refused(tmp_path, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        attaching.keep(Project(tmp_path, tmp_path), "file", content())


def test_a_card_whose_file_is_refused_is_not_added(project):
    assert "holds no text" in project.fleet("add", "a", *attach(project, "file", b""), code=2)
    assert project.statuses() == {}


@pytest.mark.parametrize(("flags", "shown"), [(["--sees"], "image/png"), ([], "cannot be shown")])
def test_an_acp_agent_is_shown_images_if_it_takes_them(project, external_agent, flags, shown):
    project.configure(external_agent.table(*flags))
    external_agent.add("a", [["write", "a.txt"]], options=attach(project, "mock.png", picture()))
    project.fleet("run")
    assert shown in external_agent.prompts("a")[0].splitlines()[-1]


def test_an_attached_image_and_one_that_is_read_reach_the_model(project):
    (project.root / "logo.dat").write_bytes(picture((20, 10), "webp"))
    project.git("add", "logo.dat")
    project.git("commit", "-qm", "Add the logo")
    steps = [call("read", path="logo.dat"), write("a"), finish()]
    project.add("a", *attach(project, "mock.gif", picture(kind="gif")), steps=steps)
    project.fleet("run")
    assert [json.dumps(each).count("image/png;base64") for each in project.server.requests] == [
        1,
        2,
        2,
    ]
    assert project.landed() == ["a"] and "mock.gif" in project.fleet("show", "a")
