import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from board import globs
from board.cards import Branch, Card, Progress, Spec, State
from board.graph import Graph
from board.ordering import mergeable, startable


def card(
    card_id, *after, priority=0, touches=(), state=State.QUEUED, serial=0, files=(), **progress
):
    spec = Spec(card_id, after=after, priority=priority, touches=touches)
    return Card(
        card_id, spec, state, serial, progress=Progress(**progress), branch=Branch(files=files)
    )


def order(*cards):
    board = {each.id: each for each in cards}
    return [each.id for each in startable(board, board, Graph(board).remaining_paths())]


def batch(*cards):
    board = {each.id: each for each in cards}
    return mergeable(board, board)


def test_started_goes_before_priority_before_the_longest_path():
    assert order(
        card("plain"),
        card("deep"),
        card("child", "deep"),
        card("urgent", priority=1),
        card("started", underway=True, priority=-1),
    ) == ["started", "urgent", "deep", "plain"]


@pytest.mark.parametrize("state", [state for state in State if state is not State.DONE])
def test_a_card_waits_for_every_parent(state):
    assert "c" not in order(
        card("a", state=State.DONE), card("b", state=state), card("c", "a", "b")
    )


@pytest.mark.parametrize("state", list(State))
def test_overlapping_touches_wait_until_the_first_card_has_ended(state):
    first = card("first", touches=("db/**",), state=state, underway=state is not State.DRAFT)
    free = state in (State.DRAFT, State.DONE, State.FAILED, State.CANCELLED)
    assert ("second" in order(first, card("second", touches=("db/*.sql",)))) == free


GLOBS = st.lists(st.sampled_from(["a", "b", "*", "**", "[ab]", "a*"]), max_size=3).map("/".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(GLOBS, GLOBS)
def test_stems_never_rule_out_an_overlap(one, other):
    assert globs.Stems([one]).may_overlap([other]) or not globs.overlap([one], [other])


def test_of_two_new_cards_that_overlap_only_one_starts():
    assert order(card("a", touches=("x",)), card("b", touches=("x/y",)), card("c")) == ["a", "c"]


@pytest.mark.parametrize("state", [State.QUEUED, State.MERGING])
def test_a_card_does_not_hold_its_paths_against_its_own_parent(state):
    child = card("c", "p", touches=("x",), underway=True, state=state)
    assert order(card("p", touches=("x",)), child) == ["p"]


def test_cards_that_collided_are_mended_one_at_a_time():
    collided = [card(name, collisions=1, underway=True) for name in "ab"]
    assert order(*collided, card("new")) == ["a", "new"]


def test_a_collided_card_in_review_holds_up_only_those_in_its_folders():
    held = card("held", state=State.REVIEW, collisions=1, files=("db/1", "x"))
    near, far = (
        card(path[0], collisions=1, underway=True, files=(path,)) for path in ("db/2", "y")
    )
    assert order(held, near, far) == ["y"]


def test_a_card_that_collided_twice_has_the_queue_to_itself():
    waiting = card("waiting", state=State.MERGING)
    assert batch(waiting, card("a", state=State.RUNNING, collisions=1)) == [waiting]
    assert batch(waiting, card("a", state=State.RUNNING, collisions=2)) == []
    back = card("a", state=State.MERGING, collisions=2)
    assert batch(waiting, back) == [back, waiting]


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("src/**", "src/a/b.py", True),
        ("./src/", "src/a.py", True),
        ("src/a*.py", "src/*b.py", True),
        ("**/*.md", "docs", True),
        ("**/*.md", "src/*.py", False),
        ("**/*.md", "**/*.py", False),
        ("src/a.py", "src/b.py", False),
        ("src/**", "srcs/**", False),
    ],
)
def test_overlap(left, right, expected):
    assert globs.overlap([left], [right]) == globs.overlap([right], [left]) == expected


folders = st.lists(st.sampled_from(["a", "b", "*", "**", "a*", "?"]), max_size=3)
patterns = st.builds(
    lambda start, end: "/".join([*start, *end]), folders, st.sampled_from([[], ["*.py"], ["a.*"]])
)


@settings(derandomize=True, max_examples=300, database=None)
@given(patterns, patterns, st.lists(st.sampled_from(["a", "b", "ab"]), max_size=3))
def test_globs_that_cover_one_file_overlap(left, right, parents):
    path = "/".join([*parents, "a.py"])
    both = globs.covers([left], path) and globs.covers([right], path)
    assert globs.overlap([left], [right]) or not both
