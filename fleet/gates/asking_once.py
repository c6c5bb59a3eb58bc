"""The gates that ask an agent once to mend something, and report it if that is still so."""

from collections.abc import Iterator

from board.evidence import Finding, Severity
from fleet.formatting import listed
from fleet.gates.rework import Rework
from fleet.gates.submission import Author, Submission
from fleet.git import kept_stash
from fleet.git.name_clashes import added_clashes
from mcp_servers.workspace import placeholders

_ADVICE = {
    "stash": "What is in git's stash would not land. Pop it, or drop it if it is not needed.",
    "name_clash": "macOS and Windows cannot check out both. Keep one, or rename yours.",
    "placeholder": "Put back the code that it stands for, or else delete the remark.",
}


async def stashed_work(submission: Submission) -> list[Finding]:
    kept = await kept_stash.find(submission.repository, submission.work)
    return [Finding("stash", "it has left changes in git's stash")] if kept else []


async def clashing_names(submission: Submission) -> list[Finding]:
    if all(file.after in (None, file.before) for file in submission.patch.files):
        return []
    clashes = await added_clashes(submission.repository, submission.work)
    text = f"these names differ only in case: {listed([' and '.join(each) for each in clashes])}"
    return [Finding("name_clash", text)] if clashes else []


def placeholders_for_code(submission: Submission) -> Iterator[Finding]:
    """The file tools refuse these, but a command or an external agent can still write one."""
    for file in submission.patch.files:
        if found := placeholders.find("\n".join(file.removed), "\n".join(file.added)):
            text = f"in {file.path}, the remark `{found.line}` has taken the place of code"
            yield Finding("placeholder", text, Severity.FLAG, file.path)


async def mendable(author: Author, submission: Submission) -> Rework | list[Finding]:
    findings = [*await stashed_work(submission), *await clashing_names(submission)]
    findings += placeholders_for_code(submission)
    for finding in findings:
        advice = f"{_ADVICE[finding.kind]} Then call finish again."
        if rework := await author.question(finding.text, f"Not finished: {finding.text}. ", advice):
            return rework
    return findings
