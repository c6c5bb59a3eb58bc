"""The real store and ordering, driven at random. A card's work is a name, and its base a record."""

import itertools
import random
from collections import Counter
from dataclasses import replace

import pytest

from board import events
from board.cards import Landing, Spec, State, Submitted, missing_parents
from board.early_starts import about_to_land, early_start, finished_head
from board.graph import Graph
from board.ordering import mergeable, startable, startable_early
from board.store import Claim

PARENTS = {"a": "", "b": "a", "c": "b", "d": "a", "e": "cd"}


class Board:
    def __init__(self, store):
        self.store, self.heads, self.seen = store, itertools.count(), Counter()
        # For each card, its parents' work as its agent last had it.
        self.built_on = {}

    def steps(self, cards):
        """All that could happen next, each as a function and its card."""
        paths, line = Graph(cards).remaining_paths(), about_to_land(cards.values(), cards, 9)
        early = startable_early(cards, cards, paths, {card.id for card in line})
        yield from [(self.start, card) for card in (*startable(cards, cards, paths), *early)] * 4
        yield from ((self.land, card) for card in mergeable(cards, cards))
        for card in cards.values():
            steps = {
                State.RUNNING: [self.submit] * 4,
                State.MERGING: [self.moves(events.CardReturned)],
                State.REVIEW: [self.moves(events.CardApproved)],
                State.CANCELLED: [self.moves(events.CardRetried)],
            }.get(card.state, [])
            if card.branch.submitted:
                endings = [events.CardFinished] * 3 + [events.CardHeld, events.CardCancelled]
                steps = [self.fail_a_check, *map(self.moves, endings)]
            yield from ((step, card) for step in steps)

    async def start(self, card, cards):
        assert await Claim.take(self.store, card, early_start(card, cards))
        self.built_on[card.id] = {each: finished_head(cards[each]) for each in card.spec.after}
        self.seen["early start"] += bool(missing_parents(card, cards))

    async def submit(self, card, _):
        async with self.store.write() as tx:
            await tx.submit(card, Submitted(f"head {next(self.heads)}", "", ()))

    async def fail_a_check(self, card, _):
        async with self.store.write() as tx:
            await tx.submit(card, None)

    def moves(self, event):
        async def move(card, _):
            head = card.branch.submitted.head if card.branch.submitted else card.branch.head
            async with self.store.write() as tx:
                branch, landing = replace(card.branch, head=head), Landing(commit=head)
                await tx.move(card, event, branch=branch, landing=landing)

        return move

    async def land(self, card, cards):
        assert not missing_parents(card, cards)
        assert self.built_on[card.id] == {each: cards[each].branch.head for each in card.spec.after}
        await self.moves(events.CardLanded)(card, cards)

    def check(self, cards):
        for card in cards.values():
            if card.state is State.RUNNING:
                assert self.built_on[card.id] == {
                    each: finished_head(cards[each]) for each in card.spec.after
                }


@pytest.mark.parametrize("seed", range(12))
async def test_a_card_works_and_lands_only_on_its_parents_present_work(store, seed):
    board, chance = Board(store), random.Random(seed)
    async with store.write() as tx:
        for card_id, parents in PARENTS.items():
            await tx.add(Spec(card_id, after=tuple(parents)), card_id)
    while steps := list(board.steps(cards := await store.cards())):
        board.check(cards)
        step, card = chance.choice(steps)
        await step(card, cards)
    assert {card.state for card in cards.values()} == {State.DONE}
    assert board.seen["early start"]
    assert not any(card.branch.early for card in cards.values())


@pytest.mark.parametrize(
    ("parent_moves", "state"),
    [
        ([events.CardFinished, events.CardLanded], State.FAILED),
        ([events.CardFinished, events.CardReturned], State.QUEUED),
        ([events.CardFailed], State.QUEUED),
    ],
)
async def test_a_failure_counts_only_on_work_that_stands(store, parent_moves, state):
    board = Board(store)
    async with store.write() as tx:
        await tx.add(Spec("a"), "a")
        await tx.add(Spec("b", after=("a",)), "b")
    steps = [("a", board.start), ("a", board.submit), ("b", board.start)]
    steps += [("b", board.moves(events.CardFailed))]
    for card_id, step in [*steps, *(("a", board.moves(each)) for each in parent_moves)]:
        cards = await store.cards()
        await step(cards[card_id], cards)
    assert (await store.card("b")).state is state
