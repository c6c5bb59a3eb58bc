"""One record says which pull request has a card: its own, or the joint one of its stack."""

import json

import pytest

from board.cards import Card, PullRequest, RequestState, Spec
from board.store import rows

WANTED = PullRequest().wanted_anew()
CLOSED = PullRequest(url="own", state=RequestState.CLOSED, number=7)


@pytest.mark.parametrize(
    ("request_", "is_open", "url", "state"),
    [
        (PullRequest().joined("joint"), True, "joint", None),
        (PullRequest().joined("joint").joined(None), True, "joint", None),
        (PullRequest().joined("joint").off_the_stack(), False, None, None),
        (PullRequest().joined("joint").wanted_anew(), True, "joint", "wanted"),
        (WANTED.joined("joint").off_the_stack(), False, None, "wanted"),
        (CLOSED.joined(None), True, None, "closed"),
        (CLOSED.off_the_stack(), False, "own", "closed"),
        (CLOSED.wanted_anew(), False, "own", "wanted"),
    ],
)
def test_a_card_is_in_the_joint_request_until_it_leaves_the_stack(request_, is_open, url, state):
    assert (request_.is_open, request_.url, request_.state) == (is_open, url, state)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({"offered": False, "pull_request": None}, PullRequest()),
        ({"offered": True}, PullRequest(is_joint=True)),
        (
            {"offered": True, "pull_request": "joint", "request": {"state": "wanted"}},
            WANTED.joined("joint"),
        ),
    ],
)
def test_the_keys_of_earlier_releases_are_read_into_it(stored, expected):
    row = rows.card_to_row(Card("a", Spec("a")))
    card = rows.card_from_row(("a", 1, "done", row["spec"], json.dumps(stored), "[]"))
    assert card.request == expected
