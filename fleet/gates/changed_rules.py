"""Points out a card's changes to the rules of agents, which bind later cards once delivered."""

from contextlib import suppress

from board import globs
from board.errors import InvalidInput
from board.evidence import Finding, Severity
from fleet.briefing.rule_kinds import KINDS
from fleet.briefing.rules import read_rules
from fleet.gates.submission import Submission
from fleet.text_files import read_text

_ANYWHERE = [f"**/{kind.files}" for kind in KINDS]


async def changed_rules(submission: Submission) -> list[Finding]:
    known: set[str] = set()
    with suppress(OSError, InvalidInput):  # a person is saving one of them
        known = (await read_rules(submission.repository.git, read_text)).paths
    changed = sorted({path for file in submission.patch.files for path in file.paths})
    return [
        Finding("changed_rules", "it changes the rules for agents", Severity.NOTE, path)
        for path in changed
        if path in known or globs.covers(_ANYWHERE, path)
    ]
