"""Asks an agent once about scratch files in its work. Fleet never deletes one itself."""

from dataclasses import dataclass

from board.cards import Card, Work
from board.events import Feedback, ModelReplied
from board.store import Store
from fleet.formatting import listed
from fleet.gates import scratch_files
from fleet.git.patch import Patch
from fleet.git.repository import Repository

_QUESTION = "Not finished: these new files would be committed, and look like scratch files:"
_MAX_NAMED = 30


@dataclass(frozen=True, slots=True)
class Reminder:
    """A result for `finish` that uses up no attempt."""

    feedback: str


@dataclass(frozen=True, slots=True)
class Leftovers:
    paths: tuple[str, ...] = ()
    was_asked: bool = False

    @classmethod
    async def find(
        cls,
        store: Store,
        repository: Repository,
        card: Card,
        fork: int | None,
        work: Work,
        patch: Patch,
    ) -> "Leftovers":
        if not scratch_files.candidates(patch.files):
            return cls()
        feedback = [e for e in await store.history_of(card, Feedback) if e.fork in (None, fork)]
        replies = [e for e in await store.history_of(card, ModelReplied) if e.fork == fork]
        spec = card.spec
        asked_for = [spec.title, spec.body, *spec.verify, *spec.touches]
        asked_for += [text for e in feedback if e.person for text in (e.text, *e.edited)]
        commands = ((call.values or {}).get("command", "") for e in replies for call in e.calls)
        existing = await repository.git.fields("ls-tree", "-rz", "--name-only", work.base)
        evidence = scratch_files.Evidence(
            "\n".join(asked_for), "\n".join(map(str, commands)), existing
        )
        was_asked = any(each.text.startswith(_QUESTION) for each in feedback)
        return cls(tuple(scratch_files.left_over(patch.files, evidence)), was_asked)

    @property
    def reminder(self) -> Reminder | None:
        if self.was_asked or not self.paths:
            return None
        return Reminder(
            f"{_QUESTION} {listed(self.paths, _MAX_NAMED)}\n"
            "Delete each that the project does not need, and move a test to where the others are. "
            "Then call finish with your whole summary. If one must stay, name it there and say why."
        )

    def flags(self, summary: str) -> tuple[str, ...]:
        """An agent that was asked may keep a file by naming it in the commit message."""
        kept = [
            path
            for path in self.paths
            if not (self.was_asked and scratch_files.mentions(summary, path.rpartition("/")[2]))
        ]
        return (f"it adds what looks like scratch files: {listed(kept)}",) if kept else ()
