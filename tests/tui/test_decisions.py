"""Making and dropping decisions, by real key presses."""

from board.cards import Spec
from tests.support.scripted_server import call


async def test_a_decision_is_made_listed_and_dropped(project, board):
    async with board((80, 24)) as person:
        await person.app.fleet.add(Spec("a", group="port"), "a")
        await person.press("w")
        await person.sees("No decision holds")
        await person.press("a", *"[b]TOML", "tab", "x", "enter")
        await person.sees("No card is in the group 'x'")
        await person.press("backspace", *"port", "tab", "space", "shift+tab", "enter")
        await person.sees("every card of the group port", "1 to hear it at the next start: a")
        await person.press("y")
        await person.sees("[b]TOML", "group port, from now; heard by 0 cards; not yet by a")
        await person.press("d", "y")
        await person.sees("No decision holds")


async def test_an_answer_is_given_to_all_who_ask(project, board):
    async with board() as person:
        for card in "ab":
            project.server.scripts[card] = [call("ask", question="Format?")]
            await person.app.fleet.add(Spec(card), card)
        await person.app.fleet.run()
        await person.status_is("b", "blocked")
        await person.find("a")
        await person.press("m", *"TOML", "ctrl+t")
        await person.sees("2 asking a question")
        await person.press("y")
        await person.status_is("a", "ready")
        await person.status_is("b", "ready")
        (decision,) = await person.app.fleet.decisions()
    assert (decision.text, decision.question) == ("TOML", "Format?")
