"""Why a card waits, and the graph that shows it."""

from itertools import combinations
from random import Random

import pytest

from board.cards import Branch, Card, EarlyStart, Landing, Need, Spec, State
from fleet.views import views
from fleet.views.graph import Picture
from fleet.views.layout import NODE_HEIGHT, lay_out
from fleet.views.waits import Cause, Wait, root_blockers, waits, what_it_needs

WORDS = {
    **{state.value: {"state": state} for state in State},
    "asks": {"state": State.BLOCKED, "need": Need.ANSWER},
    "unapproved": {"state": State.DONE, "landing": Landing(needs_approval=True)},
    "delivered": {"state": State.DONE, "landing": Landing(delivered=True)},
    "early": {"branch": Branch(early=(EarlyStart("a", "head"),))},
    "pilot": {"is_pilot": True, "item": "x"},
    "follower": {"is_follower": True, "item": "x"},
}


def board(text):
    """A card is `ID PARENT…: WORD…`. `@g` is its group, and `src/*` what it touches."""
    cards = {}
    for serial, line in enumerate(text.split(",")):
        (key, *after), words = (part.split() for part in line.partition(":")[::2])
        group = next((word[1:] for word in words if word[0] == "@"), None)
        spec = Spec(key, after=(*after,), touches=(*(w for w in words if "/" in w),), group=group)
        fields = {name: value for word in words for name, value in WORDS.get(word, {}).items()}
        cards[key] = Card(key, spec, serial=serial, **fields)
    return cards


def shown(cards):
    return views(cards, "main", is_running=True)


# The waits of `z`, its root blockers, and what the first of those needs.
CASES = {
    "a: done, z a": ("", "", ""),
    "a: unapproved, z a": ("", "", ""),
    "a: failed, z a: cancelled": ("", "", ""),
    "a, b a, z b": ("b after", "a", "starts when the run has room"),
    "a: running, b: asks, c b, z a c": ("a after c after", "b a", "needs your answer"),
    "a: blocked, z a": ("a after", "a", "needs your permission"),
    "a: failed, b a, c a, z b c": ("b after c after", "a", "failed"),
    "a: failed, b a: cancelled, z b": ("b after", "b", "was cancelled"),
    "a: draft, b a: draft, z b": ("b after", "a b", "is a draft"),
    "a: running, b a: draft, z b": ("b after", "b a", "is a draft"),
    "a: merging, z a: running early": ("a early", "a", "is in the merge queue"),
    "a: review src/*, z: src/x.py": ("a overlap", "a", "needs your review"),
    "a: running src/*, b: src/x.py, z b": ("b after", "a", "is being worked on"),
    "a: running src/*, z: docs/*": ("", "", ""),
    "a: unapproved pilot @g, z: follower @g": ("a pilot", "a", "needs your review"),
    "a: failed, b a: pilot @g, z: follower @g": ("b pilot", "a", "failed"),
    "p: done pilot @g, a: failed follower @g, b: failed follower @g, c: failed follower @g,"
    "z: follower @g": ("a failures b failures c failures", "c b a", "failed"),
    "a y: pilot @g, z: follower @g, b z: pilot @h, y: follower @h": ("a pilot", "", ""),
}


@pytest.mark.parametrize("text", CASES)
def test_the_root_blocker(text):
    cards, (direct, roots, needs) = board(text), CASES[text]
    assert " ".join(f"{wait.on} {wait.cause}" for wait in waits(cards)["z"]) == direct
    found = root_blockers(waits(cards), shown(cards))["z"]
    assert found == roots.split()
    assert not found or what_it_needs(shown(cards)[found[0]], is_running=True).startswith(needs)


def test_a_node_may_be_on_another_board():
    seen = shown(board("a, z a"))
    found = {"a": [Wait("other", Cause.AFTER)], "z": [Wait("a", Cause.AFTER)]}
    assert root_blockers(found, seen)["z"] == ["other"]
    assert what_it_needs(None, is_running=True).startswith("is in another repository")
    assert Picture.of(seen, found, ()).nodes["other"] == []


def drawn(text, unfolded=()):
    cards = board(text)
    picture = Picture.of(shown(cards), waits(cards), unfolded)
    return picture, {f"{each.source}>{each.target}": each.is_open for each in picture.edges}


def test_the_graph_leaves_out_what_is_past_unless_a_card_comes_after_it():
    picture, edges = drawn(
        "a: delivered, b a: delivered, c b, d c: cancelled, e d, f, g: cancelled"
    )
    assert edges == {"b>c": False, "d>e": True}
    assert [view.id for view in picture.unlinked] == ["f"]


def test_a_large_group_is_one_node_beside_its_pilot():
    text = ", ".join(["p: pilot @g", *(f"f{n}: follower @g" for n in range(8)), "z f1 f2"])
    picture, edges = drawn(text)
    assert edges == {"p>group g": True, "group g>z": True}
    assert len(picture.nodes["group g"]) == 8
    assert len(drawn(text, ["g"])[0].nodes) == 10


def test_folding_hides_no_order_within_a_group():
    chain = ["c0: @g", *(f"c{n + 1} c{n}: @g" for n in range(9))]
    assert len(drawn(", ".join(chain))[1]) == 9


def test_no_node_covers_another_whatever_the_edges():
    for seed in range(300):
        random = Random(seed)
        keys = tuple(map(str, range(random.randint(2, 30))))
        edges = {tuple(random.sample(keys, 2)) for _ in range(random.randint(0, 2 * len(keys)))}
        layout = lay_out(keys, edges)
        assert layout.places.keys() == set(keys)
        for (x, y), (other_x, other_y) in combinations(layout.places.values(), 2):
            assert x != other_x or abs(y - other_y) > NODE_HEIGHT
            assert 0 <= x < layout.width and 0 <= y < layout.height


def test_a_change_leaves_the_shape_of_other_parts_alone():
    def shape(*more):
        tree = [(str(n // 3), str(n)) for n in range(1, 20)]
        places = lay_out([], [*more, *tree]).places
        x, y = places["0"]
        return [(places[key][0] - x, places[key][1] - y) for _, key in tree]

    assert shape() == shape(*((f"a{n}", "b") for n in range(40)))
