"""How a conversation is kept within its window. The model is scripted."""

import json
import re
from itertools import pairwise

from board.events import Compacted
from subagents.agent import Asked, Finished
from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_server import Step, bash, call, finish, in_order, text, write

NOTES = text("Notes so far.")


def long_work(agent, turns):
    """Steps that take turns to write a file, and to run a command with long output."""
    for n in range(turns):
        agent.workspace.commands[f"count {n}"] = "\n".join(
            map(str, range(n * 1000, n * 1000 + 400))
        )
    return [
        write(f"f{n}.txt", f"text {n} " * 60) if n % 2 else bash(f"count {n}")
        for n in range(1, turns)
    ]


def texts(request):
    return [(message.role, message.text, message.calls) for message in request.messages]


def test_sixty_turns_fit_a_window_of_8192_tokens(agent):
    body = "Every word of this body must stay. " * 10
    steps = call("ask", question="Which colour?"), *long_work(agent, 59), finish()
    model = ScriptedModel(*steps, summary=[NOTES], window=8192)
    assert agent.run(model, body=body) == Asked("Which colour?")
    agent.answer("Ultramarine, please")
    assert agent.run(model) == Finished("Did it.")

    requests = list(map(texts, model.requests))
    assert len(requests) == 60 and not model.overflows
    for sent in map(str, requests[1:]):
        assert body.strip() in sent and "Which colour?" in sent and "Ultramarine, please" in sent
    kinds = [event.how for event in agent.events(Compacted)]
    rewrites = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests))
    assert kinds[0] == "pruned" and "summarised" in kinds and rewrites == len(kinds) <= 12
    assert "Notes so far." in model.requests[-1].messages[0].text

    cut = re.findall(r"output:\w+", str(requests))
    reads = (call("read", path=path) for path in (cut[0], cut[-1]))
    agent.run(reader := ScriptedModel(*reads, finish()), card="reader")
    assert "2000\n2001\n" in reader.results[0] and reader.results[1].strip()


def test_an_overflow_compacts_and_summaries_go_to_the_small_model(agent, server):
    server.window = 4500  # and it claims more
    server.scripts["summary"] = [Step(status=400, text="No.")]
    server.scripts["a"] = in_order(*long_work(agent, 30), finish())
    agent.configure(f'[models.small]\nbase_url = "{server.url}"\nmodel = "little"')
    agent.run()
    assert server.overflows and len(server.requests_of("a")) == 30
    assert {request["model"] for request in server.requests_of("summary")} == {"little"}
    assert "Your last calls were" in server.requests_of("a")[-1]["messages"][1]["content"]


def test_a_compacted_conversation_resumes_as_it_was(agent):
    steps = *long_work(agent, 16), call("ask", question="Well?"), finish()
    agent.run(model := ScriptedModel(*steps, summary=[NOTES], window=8192))
    assert agent.events(Compacted)
    agent.answer("Yes")
    agent.run(model)
    before, after = map(texts, model.requests[-2:])
    assert after[: len(before)] == before


def test_a_real_run_compacts_and_keeps_what_it_cut(project):
    server = project.server
    server.window = server.models[0]["max_model_len"] = 8192
    server.scripts["summary"] = [NOTES]
    counts = (bash(f"seq {n}000 {n}600") for n in range(1, 10))
    project.add("a", steps=in_order(*counts, write("a"), finish()))
    project.fleet("run")
    assert not server.overflows and "its older turns" in project.fleet("log", "a")
    path = re.search(r"output:\w+", json.dumps(server.requests))[0]
    assert "1000\n1001\n" in project.fleet("mcp", "call", "read", json.dumps({"path": path}))
