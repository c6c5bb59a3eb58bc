"""The message of a card's commit, by the project's conventions."""

import asyncio
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from board.cards import Card
from fleet.config.schema import CommitSettings
from fleet.git.hooks import installed_hooks
from fleet.git.message_text import as_body, as_subject
from fleet.git.repository import Repository
from fleet.merge import conditions, reverted_cards

_HOOK_SECONDS = 120


class MessageRefused(Exception):
    """The project's commit-msg hook did not accept the message."""


@dataclass
class Messages:
    repository: Repository
    settings: CommitSettings
    reviews_after: bool
    _has_hook: bool | None = None

    async def write(self, card: Card, identity: str, reverted: Card | None = None) -> str:
        ours = [f"Fleet-Card: {card.id}", f"Fleet-Change: {identity}"]
        ours += conditions.trailers(card, reviews_after=self.reviews_after)
        ours += [reverted_cards.trailer(reverted)] if reverted else []
        await conditions.record(self.repository, card, identity)
        trailers = [*ours, *await self._sign_off()]
        parts = [subject_of(card, self.settings), as_body(card.branch.summary), "\n".join(trailers)]
        message = await self._through_hook("\n\n".join(filter(None, parts)))
        # A hook may rewrite the message, but fleet finds its commits by these lines.
        lost = [line for line in ours if line not in message.split("\n")]
        return "\n".join([message, "", *lost]) if lost else message

    async def _sign_off(self) -> list[str]:
        wanted = self.settings.signoff
        if wanted is None:
            wanted = (await self.repository.settings()).is_on("format.signoff")
            self.settings = self.settings.model_copy(update={"signoff": wanted})
        return [f"Signed-off-by: {await self.repository.committer()}"] if wanted else []

    async def _through_hook(self, message: str) -> str:
        checkout = self.repository.git.folder
        if self._has_hook is None:
            self._has_hook = self.settings.hook and "commit-msg" in installed_hooks(checkout)
        return await asyncio.to_thread(_run_hook, checkout, message) if self._has_hook else message


def subject_of(card: Card, settings: CommitSettings) -> str:
    title = as_subject(card.spec.title, by_model=card.proposed)
    return settings.subject.format(title=title, id=card.id)


def _run_hook(checkout: Path, message: str) -> str:
    """Run the commit-msg hook in the user's checkout, where no agent can change it."""
    with tempfile.TemporaryDirectory(prefix="fleet-") as folder:
        (file := Path(folder, "COMMIT_EDITMSG")).write_text(f"{message}\n", "utf-8")
        # To a file, since a process that the hook leaves behind would hold a pipe open.
        with (log := Path(folder, "output")).open("wb") as output:
            try:
                code = subprocess.call(
                    ["git", "hook", "run", "commit-msg", "--", file],
                    cwd=checkout,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=_HOOK_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise MessageRefused(f"It was stopped after {_HOOK_SECONDS} s.") from None
        if code:
            raise MessageRefused(log.read_text("utf-8", "replace").strip()[-2000:])
        return file.read_text("utf-8", "replace").rstrip()
