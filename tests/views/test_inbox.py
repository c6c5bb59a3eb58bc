from dataclasses import replace

from board.cards import Card, Need, Spec, State
from fleet.views import views
from fleet.views.groups import groups_of
from fleet.views.inbox import sections


def inbox_of(*cards):
    shown = views({card.id: card for card in cards}, "main", is_running=False)
    found = sections(shown, groups_of(shown.values()), [])
    return [(name, [row.id for row in rows]) for name, rows in found.items() if rows]


def card(card_id, state, **more):
    return replace(Card(card_id, Spec(card_id, group=more.pop("group", None))), state=state, **more)


def test_what_is_stuck_comes_before_what_is_routine():
    assert inbox_of(
        card("draft", State.DRAFT),
        card("held", State.REVIEW),
        card("queued", State.QUEUED),
        card("paused", State.BLOCKED, need=Need.RESUME),
        card("failed", State.FAILED),
        card("asks", State.BLOCKED, need=Need.ANSWER),
    ) == [
        ("Questions", ["asks"]),
        ("Failures", ["failed"]),
        ("Paused", ["paused"]),
        ("To read", ["held"]),
        ("Drafts", ["draft"]),
    ]


def test_a_failing_group_does_not_flood_it():
    failed = [card(f"c{n}", State.FAILED, group="port") for n in range(30)]
    assert inbox_of(*failed) == [("Failures", ["c0", "c1", "c2"]), ("Groups", ["port/"])]
