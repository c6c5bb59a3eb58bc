"""What a card is told of its parents."""

import re
from types import SimpleNamespace

import pytest

from board.cards import Branch, Card, Spec
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.redaction import Redactor
from subagents.hand_offs import hand_offs
from tests.support.scripted_server import call, finish, write

WORDY = "It now uses the new API. " * 300


@pytest.mark.parametrize("count", [1, 10, 300])
def test_any_number_of_hand_offs_fits_and_the_whole_can_be_read(tmp_path, count):
    hub = SimpleNamespace(max_result_chars=6000, outputs=OutputStore(tmp_path), redactor=Redactor())
    done = Branch(summary=f"{WORDY}End.", files=("a.py",))
    parents = [Card(f"p{n}", Spec(f"Part {n}"), branch=done) for n in range(count)]
    text = hand_offs(parents, hub)
    assert len(text) < 3200 and f"Already done: Part {min(count, 100) - 1}" in text
    whole = hub.outputs.fetch(re.search(r"output:\w+", text)[0])
    assert whole.count("It changed: a.py") == count


def test_a_card_after_wordy_parents_fits_a_small_window(project):
    project.server.window = project.server.models[0]["max_model_len"] = 8192
    parents = [f"p{n}" for n in range(5)]
    for parent in parents:
        project.add(parent, steps=[write(parent), finish(WORDY)])

    def read_all(request):
        return call("read", path=re.search(r"output:\w+", request["messages"][1]["content"])[0])

    project.add("last", *(f"--after={p}" for p in parents), steps=[read_all, write("z"), finish()])
    project.fleet("run")
    assert project.server.results("last")[0].startswith("Already done: p0\nIt now uses")
    assert project.landed()[-1] == "last"
