"""`delegate`, and which calls run side by side. The model is scripted."""

import asyncio

from tests.support.scripted_model import ScriptedModel, results_in
from tests.support.scripted_server import bash, call, finish, write


def test_a_helper_only_looks_and_only_its_conclusion_comes_back(agent):
    agent.configure('[permissions]\nallow = ["write", "bash"]')
    tries = write("no") + bash("touch no") + call("ask", question="?") + call("delegate", task="x")
    helper = [call("read", path="README.md") + tries, finish("It greets.")]
    model = ScriptedModel(call("delegate", task="What is in it?"), finish(), helper=helper)
    agent.run(model)
    seen, *refused = results_in(model.helper_requests[-1])
    assert seen == "hello\n" and [each.startswith("Refused") for each in refused] == [True] * 4
    assert model.results == ["It greets."] and "no" not in agent.workspace.files
    assert model.helper_requests[0].prefix == model.requests[0].prefix


def test_a_helper_in_a_real_run_is_logged_and_charged_to_its_card(project):
    project.server.scripts["helper"] = [call("read", path="README.md"), finish("It greets.")]
    project.add("a", steps=[call("delegate", task="What is in the README?"), write("a"), finish()])
    project.fleet("run")
    assert project.server.results("a")[0] == "It greets."
    assert project.card("a")["usage"]["prompt_tokens"] == 500
    assert "helper-" in project.fleet("log", "a")


def test_calls_that_only_look_run_side_by_side_and_others_in_order(agent):
    barrier = asyncio.Barrier(3)

    async def meet(_request):
        await barrier.wait()
        return finish("Met.")

    look, ask = call("read", path="a"), call("delegate", task="Meet")
    reply = look + write("a", "new") + look + ask + ask + ask
    agent.run(model := ScriptedModel(reply, finish(), helper=[meet]))
    before, _, *rest = model.results
    assert "No such file" in before and rest == ["new", "Met.", "Met.", "Met."]


def test_a_helper_that_never_concludes_is_stopped(agent):
    helper = [call("read", path="README.md", limit=n) for n in range(1, 30)]
    agent.run(model := ScriptedModel(call("delegate", task="Roam"), finish(), helper=helper))
    assert "no conclusion in 25 turns" in model.results[0]
    assert "Time is up" in model.helper_requests[-1].messages[-1].text
