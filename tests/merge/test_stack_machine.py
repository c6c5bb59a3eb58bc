"""Two stacks under random use by cards, fleet's commands and a person with git, and in accidents.

With FLEET_TEST_SEQUENCES=N it tries N sequences.
"""

import os
from contextlib import nullcontext, suppress
from itertools import count

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule

from board.cards import Spec, State
from board.errors import Refused
from board.events import CardFinished
from board.graph import Graph
from board.ordering import startable
from board.store import Claim
from board.store.failures import DiskFull
from fleet.api.garbage_collection import collect_garbage
from fleet.attempt.branch import prepare_branch
from fleet.os_errors import translated_os_errors
from tests.support.full_disk import full_disk
from tests.support.project import INTEGRATION, Scratch
from tests.support.state_machine import RealFleet, explore, move, picks

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("gh")]

SEQUENCES = int(os.environ.get("FLEET_TEST_SEQUENCES", "4"))
# `user` passes only together with `library`, which no card's `after` says.
CONFIG = """
verify = "test ! -e user || test -e library"
review = "after"
permissions.sandbox = "off"
"""
TRUNK = "trunk/é"
STACKS = {TRUNK: INTEGRATION, "release": "fleet/into/release"}
bases = st.sampled_from([TRUNK, TRUNK, "release"])
# Of these files, `contested` is different from every card, and `alike` the same from all.
paths = st.sampled_from(["own", "contested", "alike", "alike", "library", "user"])
commands = st.sampled_from(["undo", "reject", "remove", "deliver", "gc"])


class TwoStacks(RealFleet):
    def __init__(self):
        super().__init__(CONFIG)
        self.scratch.git("branch", "release")
        self.forge = Scratch(self.scratch.root.with_name("forge.git"), None)
        self.scratch.git("clone", "-q", "--bare", ".", self.forge.root)
        self.scratch.git("remote", "add", "origin", self.forge.root)
        self.numbers, self.agents_commits, self.persons_commits = count(), {}, []
        self.approved, self.paused, self.reached = set(), set(), set()
        # The cards that have added `alike`, and the delivered ones of a board that was lost.
        self.adders, self.forgotten = set(), set()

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
        self.run(["alike", "library", "contested"])

    @rule(parents=st.lists(picks, max_size=2), base=bases)
    def add(self, parents, base):
        chosen = (self.choose(pick, lambda card: base_of(card) == base) for pick in parents)
        after = tuple({card.id: 0 for card in chosen if card})
        card_id = f"c{next(self.numbers)}"
        spec = Spec(card_id, after=after, base=None if base == TRUNK else base)
        self.do(self.fleet.add(spec, card_id))

    @rule(paths=st.lists(paths, min_size=1))
    def run(self, paths):
        """Each card that can start changes a file, and the queue merges them."""
        for path in paths[:3]:
            board = self.board()
            for card in list(startable(board, board, Graph(board).remaining_paths())):
                self.work_on(card, path)
            self.do(self.parts.queue.drain())

    def work_on(self, card, path):
        claim = self.do(Claim.take(self.fleet.store, card))
        tip = self.do(self.parts.stacks.tip_for(card))
        self.do(prepare_branch(self.fleet.project, claim, tip, checked=True))
        change = {card.id if path in ("own", "alike") else path: f"{next(self.numbers)}\n"}
        if path == "alike":
            change[path] = "the same\n"
        self.agents_commits[self.commit(card.id, change)] = card.id
        self.do(move(claim, CardFinished))
        self.approved.discard(card.id)
        self.adders.discard(card.id)
        if path == "alike" and path not in self.scratch.files(tip):
            self.adders.add(card.id)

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
        if card.id in self.adders and any(after[c].is_stacked for c in self.adders & after.keys()):
            self.reached.add("shared change")

    def files_of(self, card):
        return self.scratch.git("show", "--format=", "--name-only", card.landing.commit).split()

    @rule(pick=picks)
    def undo_a_delivered_card(self, pick):
        if card := self.choose(pick, lambda c: c.landing.delivered and not c.landing.reverted_by):
            assert self.do(self.fleet.undo(card.id)).id != card.id
            self.adders.discard(card.id)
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

    @rule(base=bases, path=st.sampled_from(["contested", "notes"]))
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
        self.begin_a_run()

    def begin_a_run(self):
        self.do(self.parts.recover())
        for stack in self.do(self.parts.stacks.in_use()):
            self.do(stack.refresh(follow_base=True))
        self.parts.cards.invalidate()

    @rule()
    def push(self):
        self.scratch.git("push", "-q", "origin", *STACKS)
        with suppress(Refused):
            if self.do(self.fleet.pr()).delivered:
                self.reached.add("push")

    @rule()
    def collect(self):
        """The checkpoints of landed cards may go, and git forgets all that no ref holds."""
        self.let_checkpoints_go()
        self.do(collect_garbage(self.fleet))
        self.scratch.git("reflog", "expire", "--expire=now", "--all")
        self.scratch.git("prune")
        self.reopen()  # a process remembers the commits that it has made

    def let_checkpoints_go(self):
        done = {card.id for card in self.board().values() if card.state is State.DONE}
        self.agents_commits = {k: v for k, v in self.agents_commits.items() if v not in done}

    def reopen(self, *, without_board=False):
        self.do(self.exits.aclose())
        for file in self.scratch.root.glob(".git/fleet/board.db*") if without_board else ():
            file.unlink()
        self.open()
        self.parts = self.open_components()

    @rule()
    def lose_the_board(self):
        before = self.board()
        self.forgotten |= {card.id for card in before.values() if card.landing.delivered}
        self.paused.clear()
        self.reopen(without_board=True)
        self.begin_a_run()
        for card in self.board().values():
            parents = {each for each in before[card.id].spec.after if before[each].is_stacked}
            assert before[card.id].is_stacked and set(card.spec.after) == parents
        assert self.board().keys() == {card.id for card in before.values() if card.is_stacked}
        self.reached.add("lost board")

    @rule(command=commands, pick=picks)
    def delete_a_base_for_a_while(self, command, pick):
        tip = self.scratch.git("rev-parse", "release")
        card = self.choose(pick, lambda card: card.is_stacked and card.spec.base)
        self.scratch.git("branch", "-D", "release")
        self.attempt(command, card)
        if card and command in ("undo", "reject"):
            assert card.id not in self.scratch.landed(STACKS["release"])
            self.reached.add("deleted base")
        self.scratch.git("branch", "release", tip)
        self.begin_a_run()

    @rule(command=commands, pick=picks, after=st.integers(0, 40))
    def fill_the_disk(self, command, pick, after):
        card = self.choose(pick, lambda card: card.is_stacked)
        try:
            self.attempt(command, card, full_disk(after))
        except DiskFull:
            self.reached.add("full disk")
        self.reopen()
        if command == "deliver":  # the next one finishes it, or takes it back
            self.attempt(command, card)
        self.begin_a_run()
        if self.do(self.fleet.status()).still_pushed:  # the person is told, and pushes again
            self.push()

    def attempt(self, command, card, trouble=None):
        """Run a command that may be refused. One that takes a card back needs a `card`."""
        if command == "gc":
            self.let_checkpoints_go()
        with suppress(Refused), trouble or nullcontext(), translated_os_errors():
            if command == "gc":
                self.do(collect_garbage(self.fleet))
            elif command == "deliver":
                self.do(self.fleet.deliver())
            elif card:
                message = ["Again."] if command == "reject" else []
                self.do(getattr(self.fleet, command)(card.id, *message))

    @invariant()
    def all_is_well(self):
        self.each_branch_passes_and_holds_exactly_the_boards_cards()
        self.the_remote_has_only_whole_cards_that_were_not_taken_back()
        self.only_resume_ends_a_pause()
        self.only_approved_work_is_delivered()
        self.no_work_is_lost()

    def each_branch_passes_and_holds_exactly_the_boards_cards(self):
        board = self.board()
        for base, branch in STACKS.items():
            ours = [card for card in board.values() if base_of(card) == base]
            delivered = self.scratch.landed(base)
            known = [each for each in delivered if each not in self.forgotten]
            assert sorted(known) == sorted(c.id for c in ours if c.landing.delivered)
            exists = self.scratch.git("branch", "--list", branch)
            stacked = self.scratch.landed(f"{base}..{branch}") if exists else []
            assert sorted(stacked) == sorted(c.id for c in ours if c.is_stacked)
            order = delivered + stacked
            for position, card_id in enumerate(order):
                parents = board[card_id].spec.after if card_id in board else ()
                assert set(parents) <= set(order[:position])
            for name, cards in {base: delivered, branch if exists else base: order}.items():
                self.check_files(self.scratch.files(name), cards)

    def check_files(self, files, cards):
        assert "user" not in files or "library" in files
        assert "alike" in files or self.adders.isdisjoint(cards)

    def the_remote_has_only_whole_cards_that_were_not_taken_back(self):
        board, listed = self.board(), self.forge.git("branch", "--format=%(refname:short)")
        for base, branch in STACKS.items():
            if branch in listed.split():
                pushed = self.forge.landed(f"{base}..{branch}")
                self.check_files(self.forge.files(branch), pushed)
                for card_id in set(pushed) - self.forgotten:
                    assert board[card_id].state is not State.CANCELLED

    def only_resume_ends_a_pause(self):
        assert {card.id for card in self.board().values() if card.is_paused} == self.paused

    def only_approved_work_is_delivered(self):
        assert {c.id for c in self.board().values() if c.landing.delivered} <= self.approved

    def no_work_is_lost(self):
        assert set(self.agents_commits) <= set(self.scratch.git("rev-list", "--all").split())
        for base, commit in self.persons_commits[-2:]:
            self.scratch.git("merge-base", "--is-ancestor", commit, base)
        assert self.scratch.git("status", "--porcelain") == ""


def base_of(card):
    return card.spec.base or TRUNK


@pytest.mark.timeout(SEQUENCES * 60)
def test_the_branches_follow_the_board_whatever_is_done():
    explore(TwoStacks, examples=SEQUENCES, steps=30, seeded=1)


def test_one_sequence_that_reaches_every_outcome():
    """A few random sequences may miss a rule, or call it only when it has nothing to do."""
    steps = [
        ("begin",),
        ("approve", 0, True),
        ("push",),
        ("reject", 0),
        ("run", ["alike", "own", "own"]),
        ("collect",),
        ("lose_the_board",),
        ("delete_a_base_for_a_while", "undo", 0),
        ("approve", 0, True),
        ("deliver", 0, True),
        ("undo_a_delivered_card", 0),
        ("run", ["own"]),
        ("fill_the_disk", "deliver", 0, 3),
        ("undo", 1),
        ("remove", -1),
    ]
    machine = TwoStacks()
    try:
        for name, *arguments in steps:
            getattr(machine, name)(*arguments)
            machine.all_is_well()
    finally:
        machine.teardown()
    assert machine.reached == {
        *("undo", "reject", "remove", "deliver", "revert", "push"),
        *("shared change", "lost board", "deleted base", "full disk"),
    }
