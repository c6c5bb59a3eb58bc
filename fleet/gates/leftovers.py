"""The gate that asks an agent once about scratch files in its work. Fleet never deletes one."""

from board.events import ModelReplied
from board.evidence import Finding, Severity
from fleet.formatting import listed
from fleet.gates import scratch_files
from fleet.gates.rework import Rework
from fleet.gates.submission import Author, Submission

_QUESTION = "Not finished: these new files would be committed, and look like scratch files:"
_ADVICE = (
    "Delete each that the project does not need, and move a test to where the others are. "
    "Then call finish with your whole summary. If one must stay, name it there and say why."
)
_MAX_NAMED = 30


async def leftover_files(author: Author, submission: Submission) -> Rework | list[Finding]:
    """An agent that was asked may keep a file by naming it in its summary."""
    if not scratch_files.candidates(files := submission.patch.files):
        return []
    if not (paths := scratch_files.left_over(files, await _evidence(author, submission))):
        return []
    which = f" {listed(paths, _MAX_NAMED)}\n{_ADVICE}"
    if rework := await author.question("it has left scratch files", _QUESTION, which):
        return rework
    if await author.was_told(_QUESTION):
        paths = [p for p in paths if not scratch_files.mentions(author.summary, p.split("/")[-1])]
    text = f"it adds what looks like scratch files: {listed(paths)}"
    return [Finding("scratch_files", text, Severity.FLAG)] if paths else []


async def _evidence(author: Author, submission: Submission) -> scratch_files.Evidence:
    spec, journal, git = submission.card.spec, author.journal, submission.repository.git
    feedback = await journal.feedback()
    asked_for = [spec.title, spec.body, *spec.verify, *spec.touches]
    asked_for += [text for each in feedback if each.person for text in (each.text, *each.edited)]
    replies = await journal.store.history_of(submission.card, ModelReplied)
    calls = (call for each in replies if each.fork == journal.fork for call in each.calls)
    commands = (str((call.values or {}).get("command", "")) for call in calls)
    existing = await git.fields("ls-tree", "-rz", "--name-only", submission.work.base)
    return scratch_files.Evidence("\n".join(asked_for), "\n".join(commands), existing)
