from dataclasses import replace

import pytest

from board.cards import Branch, Card, Landing, Progress, Spec, State
from board.ordering import startable, startable_early

STATES = {
    "q": {},
    "b": {"progress": Progress(claims=1)},  # queued again, after it began
    "r": {"state": State.RUNNING},
    "m": {"state": State.MERGING, "branch": Branch(head="abc")},
    "d": {"state": State.DONE},
    "u": {"state": State.DONE, "landing": Landing(needs_approval=True)},
    "a": {"state": State.DONE, "landing": Landing(needs_approval=True, approved=True)},
    "f": {"state": State.FAILED},
    "c": {"state": State.CANCELLED},
}


def group(letters):
    """A card for each letter of `STATES`, named by its place. A capital is a pilot."""
    return {
        str(n): Card(
            str(n),
            Spec("Port", group="port"),
            serial=n,
            item=str(n),
            is_pilot=letter.isupper(),
            is_follower=letter.islower(),
            **STATES[letter.lower()],
        )
        for n, letter in enumerate(letters)
    }


def starts(board):
    return [card.id for card in startable(board, board, dict.fromkeys(board, 1))]


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("Qqq", "0"),
        ("QQq", "0 1"),
        *((f"{pilot}qq", "") for pilot in "RMUF"),
        ("Dqq", "1 2"),
        ("Aqq", "1 2"),
        ("DUq", ""),
        # The oldest follower stands in for a pilot that was cancelled or removed.
        ("Cqq", "1"),
        ("qq", "0"),
        ("Ccuq", ""),
        ("Cdqq", "2 3"),
        ("CDq", "2"),
        # The pilot was sent back after followers had begun.
        ("Bdbq", "0 2"),
        # Followers that keep failing.
        ("Dffq", "3"),
        ("Dfffq", ""),
        ("Dfdfdfq", ""),
        ("Dfddfdddfq", "9"),
        ("D" + "d" * 30 + "fffffq", ""),
        ("Dfff" + "d" * 8 + "q", "12"),
        ("Dffbq", "3 4"),
        ("Dcccq", "4"),
    ],
)
def test_which_cards_of_a_group_start(letters, expected):
    assert starts(group(letters)) == expected.split()


def after(card, *parents):
    return replace(card, spec=replace(card.spec, after=parents))


def test_a_follower_does_not_start_early_past_its_pilot():
    board = group("Mq") | {"p": Card("p", Spec("Parent"), **STATES["m"])}
    board["1"] = after(board["1"], "p")
    paths = dict.fromkeys(board, 1)
    assert not list(startable_early(board, board, paths, {"0", "p"}))
    board["0"] = group("D")["0"]
    assert [card.id for card in startable_early(board, board, paths, {"p"})] == ["1"]


def test_a_pilot_does_not_hold_back_a_card_that_it_waits_for():
    board = group("Qqq")
    board["0"] = after(board["0"], "2")
    assert starts(board) == ["2"]


def test_a_card_that_only_shares_the_name_does_not_wait():
    assert starts(group("Rq") | {"x": Card("x", Spec("Other", group="port"))}) == ["x"]
