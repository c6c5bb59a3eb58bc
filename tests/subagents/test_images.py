"""Images, on their way to a scripted model."""

import base64
import io
import json
import re

import pytest
from mcp_types import CallToolResult
from PIL import Image

from fleet.api import attaching
from mcp_servers.builtin import image_block
from mcp_servers.hub import results
from mcp_servers.hub.output_store import OutputStore
from tests.support.sample_files import picture
from tests.support.scripted_model import ScriptedModel, results_in
from tests.support.scripted_server import Step, call, finish, in_order, write


def images_in(body):
    found = re.findall(r'(?:base64,|"data": ")([A-Za-z0-9+/=]{40,})', json.dumps(body))
    return [Image.open(io.BytesIO(base64.b64decode(each))) for each in found]


def attached(agent, *contents):
    return tuple(attaching.keep(agent.project, "image", content) for content in contents)


def images_of(request):
    """Those that a scripted model was sent."""
    sent = (request.image_data[image] for each in request.messages for image in each.images)
    return [Image.open(io.BytesIO(base64.b64decode(data))) for data in sent]


def test_each_api_is_sent_attached_and_read_images(agent, server, api):
    agent.configure(f'models.default.api = "{api}"')
    agent.workspace.files["logo.dat"] = picture((20, 10), "webp")
    server.scripts["a"] = [call("read", path="logo.dat") + call("read", path="README.md"), finish()]
    agent.run(attachments=attached(agent, picture(kind="gif")))
    first, second = map(images_in, server.raw[-2:])
    assert [(each.format, each.size) for each in first] == [("PNG", (40, 30))]
    assert [(each.format, each.size) for each in second] == [("PNG", (40, 30)), ("PNG", (20, 10))]


def test_an_image_is_sent_upright_small_and_without_its_metadata(agent):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "My camera"})
    files = picture((1600, 1200), "jpeg", exif=exif), picture(mode="RGBA", colour=(0, 0, 0, 0))
    agent.run(model := ScriptedModel(finish()), attachments=attached(agent, *files))
    photo, clear = images_of(model.requests[0])
    assert photo.height > photo.width and photo.width * photo.height <= 1_150_000
    assert not photo.getexif() and clear.getpixel((0, 0)) == (255, 255, 255)


def test_a_tools_images_are_shown_up_to_a_limit(tmp_path):
    result = CallToolResult(content=[image_block(picture(), "image/png")] * 5)
    said, shown = results.read(result, OutputStore(tmp_path))
    assert len(shown) == 4 and said.count("not shown") == 1


@pytest.mark.parametrize(
    ("status", "refusal"),
    [
        (400, "scripted is not a multimodal model"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (404, "No endpoints found that support image input"),
    ],
)
def test_a_model_that_takes_no_images_gets_a_note_and_is_asked_once(agent, server, status, refusal):
    server.scripts["a"] = in_order(Step(status=status, text=refusal), write("a"), finish())
    agent.run(attachments=attached(agent, picture()))
    assert "gets a note instead" in agent.notices
    assert [len(images_in(each)) for each in server.requests] == [1, 0, 0]
    assert "cannot be shown images" in server.requests[-1]["messages"][1]["content"]


def test_the_config_can_say_that_a_model_takes_no_images(agent, server):
    agent.configure("models.default.images = false")
    server.scripts["a"] = [finish()]
    agent.run(attachments=attached(agent, picture()))
    assert server.requests and not images_in(server.raw)


def test_images_fill_the_window_go_first_and_can_be_read_again(agent):
    for number in range(4):
        agent.workspace.files[f"{number}.png"] = picture((1200, 900), colour=(number, 0, 0))
    agent.workspace.files["long.txt"] = "word\n" * 100

    async def read_the_first_again(request):
        cut = re.findall(r'To see it: read\(path="(.*?)"', "".join(results_in(request)))
        assert len(cut) == 3 and all(each.endswith(".png") for each in cut)
        return call("read", path=cut[0])

    reads = [call("read", path=f"{number}.png") for number in range(4)]
    steps = call("read", path="long.txt"), *reads, read_the_first_again, finish()
    agent.run(model := ScriptedModel(*steps, window=8000))
    assert [len(images_of(each)) for each in model.requests] == [0, 0, 1, 2, 3, 1, 2]
    assert images_of(model.requests[-1])[-1].getpixel((0, 0)) == (0, 0, 0)
    assert model.results[0].count("word") == 100


def test_a_damaged_image_is_explained(agent):
    agent.workspace.files["bad.png"] = picture()[:50]
    agent.run(model := ScriptedModel(call("read", path="bad.png"), finish()))
    assert "damaged" in model.results[0]
