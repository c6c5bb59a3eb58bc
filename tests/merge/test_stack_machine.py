"""Two stacks under random use: by cards, by fleet's commands, and by a person with git.

With FLEET_TEST_SEQUENCES=N it tries N sequences.
"""

import os
from contextlib import suppress

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule

from board.cards import Spec, State
from board.errors import Refused
from board.events import CardFinished
from board.graph import Graph
from board.ordering import startable
from board.store import Claim
from fleet.attempt.branch import prepare_branch
from tests.support.project import INTEGRATION
from tests.support.state_machine import RealFleet, explore, move, picks

SEQUENCES = int(os.environ.get("FLEET_TEST_SEQUENCES", "10"))
# `user` passes only together with `library`, which no card's `after` says.
CONFIG = """
verify = "test ! -e user || test -e library"
review = "after"
permissions.sandbox = "off"
"""
TRUNK = "trunk/é"
STACKS = {TRUNK: INTEGRATION, "release": "fleet/into/release"}
bases = st.sampled_from([TRUNK, TRUNK, "release"])


class TwoStacks(RealFleet):
    reached = set()  # noqa: RUF012

    def __init__(self):
        super().__init__(CONFIG)
        self.scratch.git("branch", "release")
        self.added, self.agents_commits, self.persons_commits = 0, [], []
        self.approved, self.paused = set(), set()

    def board(self):
        return self.do(self.fleet.store.cards())

    def choose(self, pick, wanted):
        among = [card for card in self.board().values() if wanted(card)]
        return among[pick % len(among)] if among else None

    @initialize()
    def begin(self):
        self.parts = self.open_components()
        for parents in ([], [0], [], [1]):
            self.add(parents, TRUNK)
        self.add([], "release")
        self.run(["own", "library", "shared"])

    @rule(parents=st.lists(picks, max_size=2), base=bases)
    def add(self, parents, base):
        chosen = (self.choose(pick, lambda card: base_of(card) == base) for pick in parents)
        after = tuple({card.id: 0 for card in chosen if card})
        card_id, self.added = f"c{self.added}", self.added + 1
        spec = Spec(card_id, after=after, base=None if base == TRUNK else base)
        self.do(self.fleet.add(spec, card_id))

    @rule(paths=st.lists(st.sampled_from(["own", "shared", "library", "user"]), min_size=1))
    def run(self, paths):
        """Each card that can start changes one file, and the queue merges them."""
        for path in paths[:3]:
            board = self.board()
            for card in list(startable(board, board, Graph(board).remaining_paths())):
                claim = self.do(Claim.take(self.fleet.store, card))
                tip = self.do(self.parts.stacks.tip_for(card))
                self.do(prepare_branch(self.fleet.project, claim, tip))
                change = {card.id if path == "own" else path: f"{len(self.agents_commits)}\n"}
                self.agents_commits.append(self.commit(card.id, change))
                self.do(move(claim, CardFinished))
                self.approved.discard(card.id)
            self.do(self.parts.queue.drain())

    @rule(pick=picks, with_ancestors=st.booleans())
    def approve(self, pick, with_ancestors):
        board = self.board()
        if card := self.choose(pick, lambda card: card.awaits_approval):
            ids = Graph(board).with_ancestors([card.id]) if with_ancestors else {card.id}
            self.do(self.fleet.approve([each for each in ids if board[each].awaits_approval]))
            self.approved |= ids

    @rule(pick=picks)
    def undo(self, pick):
        self.take_back(pick, "undo")

    @rule(pick=picks)
    def reject(self, pick):
        self.take_back(pick, "reject")

    @rule(pick=picks)
    def remove(self, pick):
        self.take_back(pick, "remove")

    def take_back(self, pick, how):
        if not (card := self.choose(pick, lambda card: card.is_stacked)):
            return
        before = self.board()
        foretold = {each.id for each in self.do(self.fleet.affected_by(card.id))}
        args = (card.id, "Again.") if how == "reject" else (card.id,)
        if how == "remove" and Graph(before).descendants(card.id):
            with pytest.raises(Refused):
                self.do(self.fleet.remove(card.id))
            return
        self.do(getattr(self.fleet, how)(*args))
        after = self.board()
        left = {c.id for c in before.values() if c.is_stacked} - {
            c.id for c in after.values() if c.state is State.DONE
        }
        assert card.id in left and foretold <= left
        # Only a check can tell that `user` needed this card.
        assert left == {card.id, *foretold} or any("user" in self.files_of(before[c]) for c in left)
        self.reached.add(how)

    def files_of(self, card):
        return self.scratch.git("show", "--format=", "--name-only", card.landing.commit).split()

    @rule(pick=picks)
    def undo_a_delivered_card(self, pick):
        if card := self.choose(pick, lambda c: c.landing.delivered and not c.landing.reverted_by):
            assert self.do(self.fleet.undo(card.id)).id != card.id
            self.reached.add("revert")

    @rule(pick=picks)
    def pause_or_resume(self, pick):
        if card := self.choose(pick, lambda card: card.is_paused or card.state is State.QUEUED):
            self.do((self.fleet.resume if card.is_paused else self.fleet.pause)(card.id))
            self.paused ^= {card.id}

    @rule(pick=picks)
    def retry(self, pick):
        if card := self.choose(pick, lambda card: card.state in (State.CANCELLED, State.FAILED)):
            self.do(self.fleet.retry(card.id))

    @rule(pick=picks, everything=st.booleans())
    def deliver(self, pick, everything):
        card = None if everything else self.choose(pick, lambda card: card.is_stacked)
        with suppress(Refused):
            delivery = self.do(self.fleet.deliver([card.id] if card else []))
            if card:
                assert card.id in delivery.delivered
                assert set(delivery.delivered) <= Graph(self.board()).with_ancestors([card.id])
            self.reached.update(["deliver"] if delivery.delivered else [])

    @rule(base=bases, path=st.sampled_from(["shared", "notes"]))
    def a_person_commits(self, base, path):
        change = {path: f"by a person {len(self.persons_commits)}\n"}
        if base == TRUNK:
            commit = self.scratch.commit(change)
        else:
            commit = self.commit_on(f"refs/heads/{base}", change, base)
        self.persons_commits.append((base, commit))

    @rule(base=bases, delete=st.booleans())
    def a_person_resets_a_stacks_branch(self, base, delete):
        self.scratch.git("branch", "-f", STACKS[base], base)
        if delete:
            self.scratch.git("branch", "-D", STACKS[base])
        for stack in self.do(self.parts.stacks.in_use()):  # as the next run begins
            self.do(stack.refresh(follow_base=True))

    @invariant()
    def each_branch_passes_and_holds_exactly_the_boards_cards(self):
        board = self.board()
        for base, branch in STACKS.items():
            ours = [card for card in board.values() if base_of(card) == base]
            delivered = self.scratch.landed(base)
            assert sorted(delivered) == sorted(c.id for c in ours if c.landing.delivered)
            exists = self.scratch.git("branch", "--list", branch)
            stacked = self.scratch.landed(f"{base}..{branch}") if exists else []
            assert sorted(stacked) == sorted(c.id for c in ours if c.is_stacked)
            order = delivered + stacked
            for position, card_id in enumerate(order):
                assert set(board[card_id].spec.after) <= set(order[:position])
            for files in map(self.scratch.files, [base, branch] if exists else [base]):
                assert "user" not in files or "library" in files

    @invariant()
    def only_resume_ends_a_pause(self):
        assert {card.id for card in self.board().values() if card.is_paused} == self.paused

    @invariant()
    def only_approved_work_is_delivered(self):
        assert {c.id for c in self.board().values() if c.landing.delivered} <= self.approved

    @invariant()
    def no_work_is_lost(self):
        assert set(self.agents_commits) <= set(self.scratch.git("rev-list", "--all").split())
        for base, commit in self.persons_commits[-2:]:
            self.scratch.git("merge-base", "--is-ancestor", commit, base)
        assert self.scratch.git("status", "--porcelain") == ""


def base_of(card):
    return card.spec.base or TRUNK


@pytest.mark.slow
@pytest.mark.timeout(SEQUENCES * 60)
def test_the_branches_follow_the_board_whatever_is_done():
    explore(TwoStacks, examples=SEQUENCES, steps=30, seeded=1)
    assert TwoStacks.reached >= {"undo", "reject", "remove", "deliver", "revert"}
