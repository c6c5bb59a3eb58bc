"""The waves of `fleet run --dry-run`."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from board.cards import IN_FLIGHT, State
from board.graph import Graph
from board.ordering import startable
from fleet.api import dry_run
from tests.board.test_ordering import card

# A dry run first takes cards in flight as queued or done.
AT_REST = [state for state in State if state not in IN_FLIGHT]


@st.composite
def boards(draw):
    cards = {}
    for number in range(draw(st.integers(1, 8))):
        added = card(
            f"c{number}",
            *draw(st.sets(st.sampled_from(list(cards)), max_size=2) if cards else st.just(())),
            touches=draw(st.sampled_from([(), ("src",), ("src/a",), ("docs",)])),
            state=draw(st.just(State.QUEUED) | st.sampled_from(AT_REST)),
            serial=number,
            underway=draw(st.booleans()),
            collisions=draw(st.integers(0, 1)),
        )
        cards[added.id] = replace(added, spec=replace(added.spec, review=draw(st.booleans())))
    return cards


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(boards(), st.data())
def test_each_wave_is_what_the_runner_would_choose_from_the_whole_board(cards, data):
    scope = cards.keys() - data.draw(st.sets(st.sampled_from(list(cards)), max_size=2))
    whole, paths = dict(cards), Graph(cards).remaining_paths()
    for wave in dry_run._waves(cards, scope, holds_all=False):
        assert wave == list(startable(whole, scope, paths))
        for each in wave:
            whole[each.id] = replace(each, state=State.REVIEW if each.spec.review else State.DONE)
    assert not list(startable(whole, scope, paths)) and cards == whole


def test_a_wave_of_a_chain_looks_at_two_cards(monkeypatch):
    def counting(cards, scope, paths):
        sizes.append(len(cards))
        return startable(cards, scope, paths)

    sizes, chain = [], [card("c0"), *(card(f"c{n + 1}", f"c{n}") for n in range(99))]
    monkeypatch.setattr(dry_run, "startable", counting)
    cards = {each.id: each for each in chain}
    assert list(dry_run._waves(cards, set(cards), holds_all=False)) == [[each] for each in chain]
    assert max(sizes) == 2
