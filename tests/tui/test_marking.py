"""Several marked cards, by real key presses."""

from board.cards import Spec


async def test_one_key_acts_on_all_marked_cards_or_on_none(board):
    async with board() as person:
        for name in "abc":
            await person.app.fleet.add(Spec(name, group="port"), name, draft=name < "c")
        await person.status_is("c", "ready")
        person.app.screen.select("a")
        await person.press("asterisk")
        person.app.screen.select("c")
        await person.press("space")
        await person.sees("3 cards marked")
        await person.press("y")
        await person.sees("Approve 3 cards: a, b, c?")
        await person.press("y")
        await person.sees("Nothing was changed", "Card 'c'")
        await person.press("escape", "space", "y", "y")
        await person.status_is("b", "ready")
        assert person.app.state.cards["a"].status == "ready" and "marked" not in person.screen
