"""The gates that see whether a conflict was really resolved."""

from board.cards import Work
from board.evidence import Finding
from fleet.formatting import listed
from fleet.gates.rework import Rework
from fleet.gates.submission import Submission


async def leftover_markers(submission: Submission) -> Rework | list[Finding]:
    marked = submission.patch.with_markers(submission.card.conflict.paths)
    return Rework.markers(marked) if marked else []


async def untouched_conflicts(submission: Submission) -> list[Finding]:
    """Conflicted files that were never changed. A binary file has no markers to find."""
    if not (conflict := submission.card.conflict).tree:
        return []
    touched = await submission.repository.files(Work(conflict.tree, submission.work.head))
    if not (paths := [path for path in conflict.paths if path not in touched]):
        return []
    text = f"it left git's choice of a side in the conflict in: {listed(paths)}"
    return [Finding("untouched_conflict", text)]
