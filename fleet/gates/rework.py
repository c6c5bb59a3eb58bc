"""Hands finished work back to its agent: after a failed check, a conflict or a review."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from board.cards import Card, Work
from board.events import CardFailed, FeedbackKind
from board.store import Transaction
from board.usage import Effort
from fleet.formatting import listed
from fleet.git.repository import Commit, Merge, Repository
from mcp_servers.text import cut

if TYPE_CHECKING:
    from fleet.workspaces import Failure  # slow to load, and `fleet approve` imports this file

_MAX_NAMED = 10
_MERGED_TREE = " That is a clean checkout, with other cards' work and no ignored files."


@dataclass(frozen=True, slots=True)
class Rework:
    # One line, for the board.
    reason: str
    # The whole story, for the agent.
    feedback: str
    # Whether it uses up no attempt: it is only a question, or no fault of the agent's.
    is_free: bool = False

    @classmethod
    def failed_check(
        cls,
        failure: "Failure",
        files: Sequence[str],
        *,
        merged: bool = False,
        if_none: str = "Mend the cause",
    ) -> Self:
        reason = failure.headline + (" on the merged tree" if merged else "")
        where = _MERGED_TREE if merged else ""
        output = failure.result.output
        advice = f"Mend your work in {listed(files)}" if files else if_none
        return cls(
            reason, f"The check failed: {reason}.{where}\n{output}\n\n{advice}, then call finish."
        )

    @classmethod
    def markers(cls, paths: Sequence[str]) -> Self:
        reason = f"conflict markers are left in {listed(paths)}"
        return cls(reason, f"Not finished: {reason}. Remove them, and keep what both sides meant.")

    @classmethod
    async def conflict(
        cls,
        repository: Repository,
        work: Work,
        tip: str,
        merge: Merge,
        withdrawn: Collection[str] = (),
    ) -> Self:
        """`withdrawn` has the identities of the changes that were taken off a stack."""
        paths = [f":(literal){path}" for path in merge.conflicts]
        came = await repository.log("--no-merges", tip, f"^{work.base}", paths=paths)
        left = await repository.log("--no-merges", work.base, f"^{tip}", paths=paths)
        # A rebuild has made new commits of cards that the work already had.
        replayed = {each.identity for each in left}
        met = [each for each in came if each.identity not in replayed][-_MAX_NAMED:]
        undone = [each for each in left if each.identity in withdrawn][-_MAX_NAMED:]
        names = [*map(_name, met), *(f"the undoing of {_name(each)}" for each in undone)]
        accounts = [f"{_name(each)}: {cut(each.message, 600)}" for each in met]
        accounts += [
            f"The change of {_name(each)} ({cut(each.subject, 200)}) was undone after you began. "
            "Your side of the markers still has its lines. Take those out, and keep only your own."
            for each in undone
        ]
        reason = f"it conflicts with {listed(names) or 'the base'} in {listed(merge.conflicts)}"
        advice = (
            "Both are now merged in your files. After <<<<<<< is their version, and after ======= "
            "yours. Keep what both sides meant, remove the markers, then call finish. "
            "A file with no markers holds just one side; yours is at HEAD^."
        )
        opening = f"Your work cannot land yet: {reason}."
        return cls(reason, "\n".join([opening, *merge.notes[:_MAX_NAMED], *accounts, advice]))


def _name(commit: Commit) -> str:
    return f"card {commit.cards[0]}" if commit.cards else f"commit {commit.id[:8]}"


async def hand_back(
    tx: Transaction,
    card: Card,
    rework: Rework,
    limit: int,
    fork: int | None = None,
    earlier: int = 0,
) -> Card:
    """Send the feedback to the agent and spend an attempt. With none left, the card fails."""
    await tx.add_feedback(card, FeedbackKind.RESULT, rework.feedback, setback=True, fork=fork)
    if card.progress.limit_usage(fork).attempts + earlier < limit:
        return await tx.update(card, progress=card.progress.charged(fork, Effort(), attempts=1))
    reason = f"{rework.reason}, with no attempt left (limits.attempts = {limit})"
    return await tx.move(card, CardFailed, reason=reason)
