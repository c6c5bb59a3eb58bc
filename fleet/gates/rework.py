"""Hands finished work back to its agent: after a failed check, a conflict or a review."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from board.cards import Card, Work
from board.events import CardFailed, FeedbackKind
from board.store import Transaction
from board.usage import Effort
from fleet.formatting import listed
from fleet.git.repository import Merge, Repository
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
    async def conflict(cls, repository: Repository, work: Work, tip: str, merge: Merge) -> Self:
        paths = [f":(literal){path}" for path in merge.conflicts]
        met = await repository.log(
            "--no-merges", f"-{_MAX_NAMED}", tip, f"^{work.base}", paths=paths
        )
        names = [f"card {each.cards[0]}" if each.cards else f"commit {each.id[:8]}" for each in met]
        accounts = [
            f"{name}: {cut(each.message, 600)}" for name, each in zip(names, met, strict=True)
        ]
        reason = f"it conflicts with {listed(names) or 'the base'} in {listed(merge.conflicts)}"
        advice = (
            "Both are now merged in your files. After <<<<<<< is their version, and after ======= "
            "yours. Keep what both sides meant, remove the markers, then call finish. "
            "A file with no markers holds just one side; yours is at HEAD^."
        )
        opening = f"Your work cannot land yet: {reason}."
        return cls(reason, "\n".join([opening, *merge.notes[:_MAX_NAMED], *accounts, advice]))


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
