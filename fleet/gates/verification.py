"""Deciding whether the work of an agent that has finished passes, or needs rework."""

from dataclasses import dataclass, replace

from board.cards import Conflict, Work
from fleet.formatting import listed
from fleet.gates.checks import Checks
from fleet.gates.leftovers import Leftovers, Reminder
from fleet.gates.review_rules import ADDS_A_SECRET, ReviewRules
from fleet.gates.rework import Rework
from fleet.gates.setup_gate import SetupGate
from fleet.git.patch import Patch
from fleet.git.repository import Repository


@dataclass(frozen=True, slots=True)
class Passed:
    """The agent finished, and the card's checks passed."""

    summary: str
    files: tuple[str, ...]
    head: str
    # What the review rules or the reviewer found. Any of these holds the card for a person.
    concerns: tuple[str, ...] = ()
    review_requested: bool = False
    # These do not hold the card, only its delivery. With review = "after", most concerns are flags.
    flags: tuple[str, ...] = ()

    @property
    def reason(self) -> str | None:
        """Why the card is held for review, if it is."""
        requested = ["review was asked for"] if self.review_requested else []
        return "; ".join([*self.concerns, *requested]) or None


@dataclass(frozen=True)
class Verifier:
    repository: Repository
    checks: Checks
    rules: ReviewRules
    # Whether the config holds every card for review.
    review_all: bool

    async def verify(
        self, gate: SetupGate, summary: str, fork: int | None, *, has_turns_left: bool
    ) -> Passed | Rework | Reminder:
        """Look for conflict markers and scratch files, and apply the checks and review rules."""
        await gate.refresh(again=True)
        card, work = gate.claim.card, await gate.branch.existing_work()
        patch = await Patch.of(self.repository, work)
        if marked := patch.with_markers(card.conflict.paths):
            return Rework.markers(marked)
        if gate.problem:
            return gate.problem
        leftovers = await Leftovers.find(gate.claim.store, self.repository, card, fork, work, patch)
        if has_turns_left and leftovers.reminder:
            return leftovers.reminder
        if failure := await self.checks.in_worktree(gate.workspace, card, fork):
            unchanged = "No file has changed so far. Make the change with a tool"
            return Rework.failed_check(failure, patch.paths, if_none=unchanged)
        concerns = self.rules.concerns(patch)
        if untouched := await self._untouched(card.conflict, work):
            concerns.append(
                f"it left git's choice of a side in the conflict in: {listed(untouched)}"
            )
        requested = card.spec.review or self.review_all
        flags = leftovers.flags(summary)
        return Passed(summary, patch.paths, work.head, tuple(concerns), requested, flags)

    async def _untouched(self, conflict: Conflict, work: Work) -> list[str]:
        """Conflicted files that the agent never changed. A binary file has no markers to find."""
        if not conflict.tree:
            return []
        touched = await self.repository.files(Work(conflict.tree, work.head))
        return [path for path in conflict.paths if path not in touched]


def with_flags(passed: Passed) -> Passed:
    """Let the card land in spite of its concerns. Only a secret still holds it.

    Once on the stack, a secret would be in every later card's files and in any push of them.
    """
    secrets = tuple(each for each in passed.concerns if each.startswith(ADDS_A_SECRET))
    flags = tuple(each for each in passed.concerns if each not in secrets)
    return replace(passed, concerns=secrets, flags=(*flags, *passed.flags))
