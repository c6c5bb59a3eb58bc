import json

import pytest

from board.actions import Action, open_actions
from board.cards import Card, Landing, Spec, State
from board.delivery import all_needing_approval, may_go, why_they_stay

KINDS = {
    "landed": (State.DONE, Landing()),
    "to review": (State.DONE, Landing(needs_approval=True)),
    "approved": (State.DONE, Landing(needs_approval=True, approved=True)),
    "delivered": (State.DONE, Landing(needs_approval=True, delivered=True)),
    "merging": (State.MERGING, Landing()),
    "withdrawn": (State.MERGING, Landing(withdrawn=True)),
    "queued": (State.QUEUED, Landing()),
}


def chain(*kinds):
    """Cards a, b and c, each after the one before. The board lists children first."""
    cards = [
        Card(name, Spec(name, after=parents), KINDS[kind][0], landing=KINDS[kind][1])
        for kind, name, parents in zip(kinds, "abc", [(), ("a",), ("b",)], strict=False)
    ]
    return {card.id: card for card in reversed(cards)}


@pytest.mark.parametrize(
    ("kinds", "going", "reasons"),
    [
        (["landed", "approved", "merging"], "abc", {}),
        (["delivered", "landed"], "b", {}),
        (["withdrawn", "withdrawn"], "ab", {}),
        (["landed", "queued"], "a", {"b": "it has not landed"}),
        (["queued", "withdrawn"], "", {"a": "it has not landed", "b": "it needs a"}),
        (
            ["to review", "approved", "approved"],
            "",
            {"a": "it is not approved", "b": "it needs a", "c": "it needs b"},
        ),
    ],
)
def test_a_card_goes_only_with_its_approval_and_its_ancestors(kinds, going, reasons):
    cards = chain(*kinds)
    assert why_they_stay(cards) == reasons
    assert {card.id for card in may_go(cards)} == set(going)
    offered = {key for key, card in cards.items() if Action.DELIVER in open_actions(card, reasons)}
    assert offered == set(going)


def test_a_card_that_the_caller_keeps_back_keeps_its_children():
    reasons = why_they_stay(chain("landed", "to review", "landed"), {"b": "it is elsewhere"})
    assert reasons == {"b": "it is elsewhere", "c": "it needs b"}


def test_review_after_covers_only_landed_cards_with_no_approval():
    cards = all_needing_approval(chain("delivered", "approved", "landed"))
    assert why_they_stay(cards) == {"c": "it is not approved"}


def test_every_command_agrees_on_a_card_that_landed_before_review_after_was_set(project):
    project.add("a")
    project.fleet("run")
    project.put({"fleet.toml": "review = "})
    assert "landed" in project.fleet("list")
    project.put({"fleet.toml": 'Review = "After"\n'})
    status = json.loads(project.fleet("status", "--json"))
    assert status["to_deliver"] == []
    assert [(each["id"], each["stage"]) for each in status["needs_you"]] == [("a", "to review")]
    assert "to review" in project.fleet("list")
    assert "fleet approve a" in project.fleet("deliver", "a", code=1)
    project.fleet("approve", "a")
    assert json.loads(project.fleet("status", "--json"))["to_deliver"] == ["a"]
    project.fleet("deliver")
    assert "a.txt" in project.files("HEAD")
