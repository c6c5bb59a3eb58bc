import pytest

from board.errors import Refused
from fleet.web.advice import explained, with_buttons

REWORDED = {
    "Nothing was changed. Run `fleet deliver` again.": "Nothing was changed. Use “Deliver” again.",
    "Review it, then run `fleet approve a b-c`.": "Review it, then use “Approve” on a, b-c.",
    "Send it back with `fleet reject a -m TEXT`.": "Send it back with “Send back” on a.",
    "Change that with `fleet edit ID --after …`.": "Change that with “Edit”.",
    "`fleet show a` says what it waits for.": "The card's page says what it waits for.",
    "Or `fleet run --allow-failing-base`.": "Or “Run on a failing base”.",
}


@pytest.mark.parametrize(("advice", "shown"), REWORDED.items())
def test_advice_names_the_button(advice, shown):
    assert with_buttons(advice) == shown


@pytest.mark.parametrize("advice", ["Run `fleet trust`.", "Run `fleet edit a --draft`."])
def test_what_no_button_does_stays_a_command(advice):
    assert with_buttons(advice) == advice


def test_a_cause_may_quote_a_command_and_stays_as_it_is():
    error = Refused("The check `fleet list` failed.", "See `fleet log a`.")
    assert explained(error) == "The check `fleet list` failed.\nSee the card's conversation."
