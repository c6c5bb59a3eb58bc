"""How a conversation hears of decisions, with a scripted model."""

import asyncio
from dataclasses import replace
from itertools import pairwise

from board.events import Compacted
from board.steering import Directive, Kind
from board.store import Store
from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_server import call, finish, text, write

TOML = Directive(Kind.DECISION, "Use TOML.")


async def add(agent, directive):
    async with Store.open(agent.project.board_folder) as store, store.write() as tx:
        await tx.add_directive(directive)


async def drop_all(agent):
    async with Store.open(agent.project.board_folder) as store, store.write() as tx:
        await tx.save_directives([replace(each, dropped=True) for each in await tx.directives()])


def meanwhile(action, step):
    async def act(_request):
        await action
        return step

    return act


def test_new_conversations_share_it_and_the_prefix_does_not_change(agent):
    agent.run(before := ScriptedModel(finish()), card="before")
    asyncio.run(add(agent, TOML))
    agent.run_in_turn("ab", model := ScriptedModel(finish()))

    assert model.system == before.system
    a, b = (request.messages[0].text for request in model.requests)
    assert a.endswith("Use TOML.\n\nYour task: a") and a[:-1] == b[:-1]
    assert agent.card("b").heard == ("d1",)


def test_a_running_agent_is_told_once_with_a_result_and_so_is_a_drop(agent):
    steps = meanwhile(add(agent, TOML), write("1")), write("2")
    agent.run(model := ScriptedModel(*steps, meanwhile(drop_all(agent), write("3")), finish()))

    first, second, third = model.results
    assert first.endswith("Use TOML.") and "TOML" not in second and "d1 no longer holds" in third
    sent = [request.messages for request in model.requests]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(sent))
    assert [message.role for message in sent[-1]].count("user") == 1
    assert agent.card().heard == ()


def test_it_survives_compaction_and_a_restart_does_not_repeat_it(agent):
    asyncio.run(add(agent, TOML))
    long_work = [write(f"f{n}", f"text {n} " * 200) for n in range(25)]
    tabs = meanwhile(add(agent, Directive(Kind.RULES, "Use tabs.")), write("1"))
    steps = tabs, *long_work, call("ask", question="Done?"), finish()
    agent.run(model := ScriptedModel(*steps, summary=[text("Notes.")], window=8192))
    agent.answer("Yes.")
    agent.run(model)

    assert "summarised" in [event.how for event in agent.events(Compacted)]
    sent = "\n".join(message.text for message in model.requests[-1].messages)
    assert (sent.count("Use TOML."), sent.count("Use tabs.")) == (1, 1)


def test_compaction_keeps_only_the_latest_version_of_each_rules_file(agent):
    def edit(number, scope=""):
        rules = Directive(Kind.RULES, f"Version {number} of {scope or 'all'}. " * 150, scope)
        return meanwhile(add(agent, rules), write(f"f{number}"))

    # Together they are larger than the window, and the last brings back an earlier text.
    steps = edit(0, "web"), *map(edit, range(20)), edit(18), write("last"), finish()
    agent.run(model := ScriptedModel(*steps, summary=[text("Notes.")], window=8192))

    assert max(request.estimated_tokens for request in model.requests) < 8192
    kept = "".join(message.verbatim for message in agent.events(Compacted)[-1].messages)
    assert kept.count("A person has changed") == 2
    sent = "".join(message.text for message in model.requests[-1].messages)
    assert "Version 0 of web." in sent and "Version 0 of all." not in sent
    assert sent.rindex("Version 18 of all.") > sent.rfind("Version 19 of all.")


def test_rules_that_were_announced_do_not_come_again_with_their_folder(agent):
    agent.folder_rules = {"web": "Use tabs."}
    asyncio.run(add(agent, Directive(Kind.RULES, "Use tabs.", "web")))
    agent.run(model := ScriptedModel(write("web/a"), finish()))
    assert "".join(each.text for each in model.requests[-1].messages).count("Use tabs.") == 1
