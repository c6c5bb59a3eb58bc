"""The real board, branches and merge queue, driven at random beside a simple model of them.

The agents alone are left out: a rule commits a card's work in their place.
"""

from dataclasses import dataclass, field

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from board.cards import Spec
from board.errors import Refused
from board.events import CardFinished, CardHeld
from board.graph import Graph
from board.ordering import mergeable, startable
from board.store import Claim, Superseded
from fleet.api import delivering
from fleet.attempt.branch import prepare_branch
from tests.support.project import INTEGRATION
from tests.support.state_machine import RealFleet, explore, move, picks

CONFIG = 'verify = "test ! -e poison"\nlimits.attempts = 1\npermissions.sandbox = "off"'


@dataclass
class Expected:
    parents: tuple
    state: str = "queued"
    attempts: int = 0
    collisions: int = 0
    # The tip and the files that it started on, and its change to them.
    tip: int = 0
    seen: dict = field(default_factory=dict)
    change: dict = field(default_factory=dict)
    heads: list = field(default_factory=list)


class BoardAndQueue(RealFleet):
    outcomes = set()  # noqa: RUF012

    def __init__(self):
        super().__init__(CONFIG)
        self.cards, self.claims, self.ended_claims = {}, {}, []
        self.files, self.order, self.delivered = {}, [], []
        self.tip = 0  # goes up whenever the integration branch moves

    def ids(self, *states):
        return [card_id for card_id, card in self.cards.items() if card.state in states]

    @initialize()
    def begin(self):
        for _ in range(4):
            self.add([])
        self.parts = self.open_components()
        self.do(self.parts.stacks.default.tip())
        self.dispatch()

    @rule(parents=st.lists(picks, max_size=2))
    def add(self, parents):
        after = tuple({f"c{pick % len(self.cards)}": 0 for pick in parents})
        card_id = f"c{len(self.cards)}"
        self.do(self.fleet.add(Spec(card_id, after=after), card_id))
        self.cards[card_id] = Expected(after)

    @precondition(lambda self: self.ids("queued"))
    @rule()
    def dispatch(self):
        board = self.do(self.fleet.store.cards())
        for card in list(startable(board, board, Graph(board).remaining_paths())):
            expected, claim = self.cards[card.id], self.do(Claim.take(self.fleet.store, card))
            work = self.do(
                prepare_branch(
                    self.fleet.project,
                    claim,
                    self.do(self.parts.stacks.tip_for(card)),
                    checked=True,
                )
            )
            assert set(expected.parents) <= set(self.scratch.landed(work.base))
            expected.state, expected.seen, self.claims[card.id] = "running", dict(self.files), claim
            expected.tip = self.tip
        mending = any(self.cards[c].collisions for c in self.ids("running", "review", "merging"))
        for card in (self.cards[card_id] for card_id in self.ids("queued")):
            assert (card.collisions and mending) or not set(card.parents) <= set(self.order)

    @precondition(lambda self: self.ids("running"))
    @rule(
        works=st.lists(
            st.tuples(picks, st.sampled_from(["own", "shared", "shared", "poison"]), st.booleans()),
            min_size=1,
            max_size=4,
        )
    )
    def finish(self, works):
        for pick, path, held in works[: len(self.ids("running"))]:
            card_id = self.ids("running")[pick % len(self.ids("running"))]
            card = self.cards[card_id]
            card.change = {card_id if path == "own" else path: f"{card_id} try {len(card.heads)}"}
            card.heads.append(self.commit(card_id, card.change))
            self.do(move(self.claims[card_id], CardHeld if held else CardFinished))
            self.end_claim(card_id, "review" if held else "merging")

    def end_claim(self, card_id, state):
        self.cards[card_id].state = state
        if card_id in self.claims:
            self.ended_claims.append(self.claims.pop(card_id))

    @precondition(lambda self: self.ids("merging"))
    @rule()
    def drain_the_queue(self):
        """However the queue batches them, the result is that of one card after another."""
        self.drain_the_model()
        while mergeable(board := self.do(self.fleet.store.cards()), board):
            self.do(self.parts.queue.merge_batch(board))

    def drain_the_model(self):
        for card_id in sorted(self.ids("merging"), key=lambda each: -self.cards[each].collisions):
            self.merge_in_the_model(card_id)

    def merge_in_the_model(self, card_id):
        card = self.cards[card_id]
        conflict = any(self.files.get(path) != card.seen.get(path) for path in card.change)
        if not conflict and "poison" not in card.change:
            card.state = "done"
            self.files |= card.change
            self.order.append(card_id)
            self.tip += 1
        elif card.attempts < 1:
            card.state, card.attempts = "queued", card.attempts + 1
            # It collided if it met work that it had not started on.
            card.collisions += card.tip != self.tip
        else:
            card.state = "failed"
        self.outcomes.add("conflict" if conflict else card.state)

    @rule(pick=picks, action=st.sampled_from(["approve", "approve", "cancel", "retry"]))
    def a_person_acts(self, pick, action):
        allowed, target = {
            "approve": ({"review"}, "merging"),
            "cancel": (
                {"queued", "running", "review", "merging", "failed", "cancelled"},
                "cancelled",
            ),
            "retry": ({"failed", "cancelled"}, "queued"),
        }[action]
        among = (pick % 4 and self.ids(*allowed)) or list(self.cards)
        card_id = among[pick % len(among)]
        if action == "approve" and self.cards[card_id].state == "done":
            return  # test_stack_machine.py covers that
        acting = getattr(self.fleet, action)([card_id] if action == "approve" else card_id)
        if self.cards[card_id].state not in allowed:
            with pytest.raises(Refused):
                self.do(acting)
            return
        self.do(acting)
        self.end_claim(card_id, target)
        if action == "retry":
            self.cards[card_id].attempts = self.cards[card_id].collisions = 0

    @precondition(lambda self: self.ended_claims)
    @rule(pick=picks)
    def an_ended_attempt_speaks_up(self, pick):
        with pytest.raises(Superseded):
            self.do(move(self.ended_claims[pick % len(self.ended_claims)], CardFinished))

    @precondition(lambda self: self.order)
    @rule(base_moves=st.booleans())
    def crash_and_land(self, base_moves):
        self.do(self.parts.recover())
        for card_id in self.ids("running"):
            self.end_claim(card_id, "queued")
        if base_moves:
            self.scratch.git("commit", "-q", "--allow-empty", "-m", "Meanwhile")
            self.tip += 1
        self.drain_the_model()  # a delivery first merges the cards that wait
        self.do(delivering.deliver(self.fleet, self.parts.config))
        self.delivered = list(self.order)

    @invariant()
    def the_board_is_as_modelled(self):
        board = self.do(self.fleet.store.cards())
        assert {
            c.id: (c.state, c.progress.attempts, c.progress.collisions) for c in board.values()
        } == {
            card_id: (card.state, card.attempts, card.collisions)
            for card_id, card in self.cards.items()
        }

    @invariant()
    def only_verified_work_has_landed_and_each_card_once(self):
        assert sorted(self.scratch.landed()) == sorted(self.order)
        paths = self.scratch.files() - {"README.md", "fleet.toml"}
        assert {path: self.scratch.text(path, INTEGRATION) for path in paths} == self.files

    @invariant()
    def no_work_is_lost(self):
        reachable = set(self.scratch.git("rev-list", "--all").split())
        assert {head for card in self.cards.values() for head in card.heads} <= reachable

    @invariant()
    def the_checkout_changes_only_by_landing(self):
        assert self.scratch.git("status", "--porcelain") == ""
        assert sorted(self.scratch.landed("HEAD")) == sorted(self.delivered)


@pytest.mark.slow
def test_the_board_and_the_queue_follow_their_model():
    explore(BoardAndQueue, examples=12, steps=25, seeded=4)
    assert BoardAndQueue.outcomes >= {"done", "conflict", "queued"}
