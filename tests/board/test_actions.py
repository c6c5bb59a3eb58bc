import re
from pathlib import Path

import pytest

import fleet
from board.actions import Action, in_group, open_actions, require
from board.cards import Card, Landing, Need, Spec, State
from board.errors import Refused

OPEN = {
    (State.DRAFT, None): "approve reject say edit cancel remove",
    (State.QUEUED, None): "pause say edit cancel remove",
    (State.RUNNING, None): "pause say cancel",
    (State.RUNNING, Need.RESUME): "resume say cancel",
    (State.BLOCKED, Need.RESUME): "resume say edit cancel remove",
    (State.BLOCKED, Need.ANSWER): "reject answer say edit cancel remove",
    (State.BLOCKED, Need.PERMISSION): "approve reject say edit cancel remove",
    (State.BLOCKED, Need.SETUP): "approve reject say edit cancel remove",
    (State.REVIEW, None): "approve reject edit cancel remove",
    (State.MERGING, None): "cancel deliver",
    (State.DONE, None): "approve reject undo deliver remove",
    (State.FAILED, None): "say edit retry cancel remove",
    (State.CANCELLED, None): "say edit retry remove",
}


@pytest.mark.parametrize(("state", "need"), OPEN)
def test_what_is_not_offered_is_refused_with_a_fix(state, need):
    card = Card("a", Spec("A"), state, need=need)
    assert open_actions(card) == set(OPEN[state, need].split())
    for action in set(Action) - open_actions(card):
        with pytest.raises(Refused) as refusal:
            require(card, action)
        assert refusal.value.fix


GROUP = {
    card.id: card
    for card in [
        Card("draft", Spec("A"), State.DRAFT),
        Card("running", Spec("A"), State.RUNNING),
        Card("asking", Spec("A"), State.BLOCKED, need=Need.PERMISSION),
        Card("held", Spec("A"), State.REVIEW),
        Card("failed", Spec("A"), State.FAILED),
        Card("landed", Spec("A"), State.DONE, landing=Landing(needs_approval=True)),
        Card("approved", Spec("A"), State.DONE, landing=Landing(approved=True)),
        Card("child", Spec("A", after=("landed",)), State.DONE, landing=Landing(approved=True)),
        Card("delivered", Spec("A"), State.DONE, landing=Landing(delivered=True)),
        Card(
            "reverted", Spec("A"), State.DONE, landing=Landing(delivered=True, reverted_by="held")
        ),
    ]
}


@pytest.mark.parametrize(
    ("action", "members", "taken"),
    [
        ("approve", GROUP, "held landed"),
        ("approve", ["draft", "asking"], "draft"),
        ("reject", GROUP, "held landed approved child"),
        ("reject", ["asking"], ""),
        ("undo", GROUP, "landed approved child delivered"),
        ("deliver", GROUP, "approved"),
        ("retry", GROUP, "failed"),
        ("cancel", GROUP, "draft running asking held failed"),
        ("say", GROUP, "draft running asking failed"),
        ("remove", GROUP, " ".join(GROUP)),
    ],
)
def test_a_group_stands_for_the_cards_that_an_action_fits(action, members, taken):
    found = in_group([GROUP[each] for each in members], Action(action), GROUP)
    assert [card.id for card in found] == taken.split()


def test_no_face_reaches_the_store_through_the_api():
    """import-linter sees imports, and not attributes."""
    root = Path(fleet.__file__).parent
    folders = ("cli", "tui", "web", "demo")
    faces = [path for folder in folders for path in (root / folder).rglob("*.py")]
    assert len(faces) > 20
    for path in [*faces, root / "board_mcp.py"]:
        assert not re.search(r"\.store\b", path.read_text("utf-8")), path
