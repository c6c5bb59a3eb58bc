"""Images and attachments, on their way to a scripted model."""

import base64
import io
import json
import re
import sys

import pypdf
import pytest
from PIL import Image
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from tests.support.scripted_server import Step, call, finish, in_order, write

CAMERA = """
from mcp.server.mcpserver import Image, MCPServer

server = MCPServer("camera")

@server.tool()
def shoot(times: int = 1):
    return [Image(path={path!r})] * times

server.run()
"""


def picture(size=(40, 30), kind="png", mode="RGB", colour="red", **options):
    Image.new(mode, size, colour).save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def pdf(text):
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(200, 200)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    content = ContentStream(None, writer)
    content.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def images_in(body):
    found = re.findall(r'(?:base64,|"data": ")([A-Za-z0-9+/=]{40,})', json.dumps(body))
    return [Image.open(io.BytesIO(base64.b64decode(each))) for each in found]


def commit_file(project, name, content):
    (project.root / name).write_bytes(content)
    project.git("add", name)
    project.git("commit", "-qm", "Add a file")


def attach(project, name, content):
    (file := project.root.with_name(name)).write_bytes(content)
    return "--attach", str(file)


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_each_api_is_sent_attached_and_read_images(project, api):
    project.configure(f'[models.default]\napi = "{api}"')
    commit_file(project, "logo.dat", picture((20, 10), "webp"))
    look = call("read", path="logo.dat") + call("read", path="README.md")
    project.add(
        "a", *attach(project, "mock.gif", picture(kind="gif")), steps=[look, write("a"), finish()]
    )
    project.fleet("run")
    first, second = map(images_in, project.server.raw[-3:-1])
    assert [(each.format, each.size) for each in first] == [("PNG", (40, 30))]
    assert [(each.format, each.size) for each in second] == [("PNG", (40, 30)), ("PNG", (20, 10))]
    assert project.landed() == ["a"] and "mock.gif" in project.fleet("show", "a")


def test_an_image_is_sent_upright_small_and_without_its_metadata(project):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "My camera"})
    photo = attach(project, "photo.jpg", picture((4000, 3000), "jpeg", exif=exif))
    clear = attach(project, "clear.png", picture(mode="RGBA", colour=(0, 0, 0, 0)))
    project.add("a", *photo, *clear)
    project.fleet("run")
    photo, clear = images_in(project.server.raw[-1])
    assert photo.height > photo.width and photo.width * photo.height <= 1_150_000
    assert not photo.getexif() and clear.getpixel((0, 0)) == (255, 255, 255)


def test_an_mcp_tools_images_are_shown_up_to_a_limit(project, tmp_path):
    (tmp_path / "shot.png").write_bytes(picture())
    (tmp_path / "camera.py").write_text(CAMERA.format(path=str(tmp_path / "shot.png")))
    command, script = json.dumps(sys.executable), json.dumps(str(tmp_path / "camera.py"))
    project.configure(f"[mcp.camera]\ncommand = {command}\nargs = [{script}]")
    project.add("a", steps=[call("camera_shoot", times=5), write("a"), finish()])
    project.fleet("run")
    assert len(images_in(project.server.raw[-1])) == 4
    assert project.server.results("a")[0].count("not shown") == 1


@pytest.mark.parametrize(
    ("status", "refusal"),
    [
        (400, "scripted is not a multimodal model"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (404, "No endpoints found that support image input"),
    ],
)
def test_a_model_that_takes_no_images_gets_a_note_and_is_asked_once(project, status, refusal):
    steps = in_order(Step(status=status, text=refusal), write("a"), finish())
    project.add("a", *attach(project, "mock.png", picture()), steps=steps)
    assert "gets a note instead" in project.fleet("run")
    assert [len(images_in(each)) for each in project.server.requests] == [1, 0, 0]
    assert "cannot be shown images" in project.server.requests[-1]["messages"][1]["content"]


def test_the_config_can_say_that_a_model_takes_no_images(project):
    project.configure("[models.default]\nimages = false")
    project.add("a", *attach(project, "mock.png", picture()))
    project.fleet("run")
    assert not images_in(project.server.raw)


def test_images_fill_the_window_go_first_and_can_be_read_again(project):
    project.server.models[0]["max_model_len"] = 9000
    project.server.usage = {}  # so fleet goes by its own estimate
    for number in range(4):
        commit_file(project, f"{number}.png", picture((1200, 900), colour=(number, 0, 0)))
    project.commit({"long.txt": "word\n" * 100})

    def read_the_first_again(request):
        cut = re.findall(
            r'Cut to make room. To see it: read\(path="(.*?)"', str(request).replace("\\", "")
        )
        assert len(cut) == 3 and all(each.endswith(".png") for each in cut)
        return call("read", path=cut[0])

    reads = [call("read", path=f"{number}.png") for number in range(4)]
    steps = [call("read", path="long.txt"), *reads, read_the_first_again, write("a"), finish()]
    project.add("a", steps=steps)
    project.fleet("run")
    assert [len(images_in(each)) for each in project.server.requests][:7] == [0, 0, 1, 2, 3, 1, 2]
    assert images_in(project.server.requests[6])[-1].getpixel((0, 0)) == (0, 0, 0)
    assert project.server.results("a")[0].count("word") == 100


def test_a_damaged_image_is_explained(project):
    commit_file(project, "bad.png", picture()[:50])
    project.add("a", steps=[call("read", path="bad.png"), write("a"), finish()])
    project.fleet("run")
    assert "damaged" in project.server.results("a")[0]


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
def test_a_file_that_cannot_be_shown_is_refused(project, content, cause):
    assert cause in project.fleet("add", "a", *attach(project, "file", content()), code=2)
    assert project.statuses() == {}


@pytest.mark.parametrize(("flags", "shown"), [(["--sees"], "image/png"), ([], "cannot be shown")])
def test_an_acp_agent_is_shown_images_if_it_takes_them(project, external_agent, flags, shown):
    project.configure(external_agent.table(*flags))
    external_agent.add("a", [["write", "a.txt"]], options=attach(project, "mock.png", picture()))
    project.fleet("run")
    assert shown in external_agent.prompts("a")[0].splitlines()[-1]
