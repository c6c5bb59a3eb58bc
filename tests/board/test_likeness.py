"""What makes a card odd, besides its diff."""

from dataclasses import replace

import pytest

from board.cards import Branch, Card, Landing, Reviewed, Spec, State, Work
from board.evidence import REVIEW_REQUESTED, Evidence, Finding, Grade, Remaining, Severity
from board.likeness import oddities
from board.shapes import FileShape, Shape

SHAPE = Shape("base", "head", (FileShape("{item}", "a", "changes", 1, ()),))
DELETION = replace(SHAPE, files=(FileShape("{item}", "a", "deletes", 1, ()),))
WORK = Work("base", "head")


def graded(grade=Grade.PASSED, shape=SHAPE, flags=(), **evidence):
    return Branch(flags=flags, evidence=Evidence(grade, shape=shape, **evidence))


def card(name, **fields):
    done = Card(name, Spec(name, group="g"), State.DONE, item=name, branch=graded())
    return replace(done, **fields)


def judged(*cards):
    return oddities({each.id: each for each in cards}).get("b")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ()),
        ({"branch": graded(Grade.PROVEN)}, ()),
        ({"state": State.REVIEW, "reason": REVIEW_REQUESTED.text}, ()),
        ({"state": State.REVIEW, "reason": "a secret"}, ("it is held: a secret",)),
        ({"branch": graded(shape=DELETION, flags=("a key",))}, ("it is flagged: a key",)),
        ({"branch": graded(Grade.UNCHECKED)}, ("it is unchecked, and the pilot is passed",)),
        ({"branch": graded(findings=(Finding("k", "a note", Severity.NOTE),))}, ("a note",)),
        (
            {"branch": graded(remaining=Remaining("", "", (), 0))},
            ("its evidence is not complete yet",),
        ),
        ({"branch": Branch()}, ("it was not graded here",)),
        ({"reviewed": Reviewed(WORK, WORK)}, ("you have sent it back before",)),
        ({"state": State.RUNNING}, None),
        ({"item": None}, None),
        ({"landing": Landing(approved=True)}, None),
        ({"landing": Landing(delivered=True)}, None),
    ],
)
def test_a_follower(fields, expected):
    assert judged(card("a", is_pilot=True), card("b", **fields)) == expected


def test_it_may_be_like_any_pilot_and_is_not_compared_while_one_is_reworked():
    first, second = (
        card("a", is_pilot=True, branch=graded(shape=DELETION)),
        card("c", is_pilot=True),
    )
    assert judged(first, card("b"))
    assert judged(first, second, card("b")) == ()
    assert judged(replace(first, state=State.QUEUED), second, card("b")) is None
    assert judged(card("b")) is None
