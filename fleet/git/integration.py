"""The integration branch, on which each landed card is one commit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from board.errors import EnvironmentProblem
from fleet.git.card_branch import ARCHIVE
from fleet.git.repository import Repository

NAME = "fleet/integration"
REF = f"refs/heads/{NAME}"
# The base's tip that it was built on. What lies below is the user's, even if they rewrite it.
BUILT_ON = "refs/fleet/fork"
# Where fleet last left it, so that deleting the branch loses nothing.
LAST = "refs/fleet/last"
# The last tip of its namesake on the remote that it has taken into account.
PUSHED = "refs/fleet/pushed"


def landing_message(title: str, summary: str, card_ids: Sequence[str]) -> str:
    text = "\n\n".join(filter(None, [title, summary.replace("\0", "").strip()]))
    # A model's words must not pass for one of our trailers.
    quoted = re.sub(r"(?im)^(?=[^\S\n]*Fleet-\w+:)", "> ", text)
    return "\n".join([quoted, "", *(f"Fleet-Card: {card_id}" for card_id in card_ids)])


@dataclass(frozen=True)
class Integration:
    repository: Repository

    async def tip(self) -> str:
        if tip := await self.repository.resolve(REF):
            return tip
        raise EnvironmentProblem(f"The branch {NAME} is gone.", "The next `fleet run` restores it.")

    async def ensure(self, base_tip: str) -> str:
        """Its tip. If it is missing, it is put back where it last stood, or made at the base."""
        if tip := await self.repository.resolve(REF):
            return tip
        if await self.repository.resolve("refs/heads/fleet"):
            raise EnvironmentProblem(
                "A branch named `fleet` keeps git from making branches under `fleet/`.",
                "Rename it: git branch -m fleet NEW-NAME",
            )
        tip = await self.repository.resolve(LAST) or base_tip
        await self.move(tip, expected="")
        return tip

    async def check_movable(self) -> None:
        if folder := await self.repository.checked_out_at(REF):
            raise EnvironmentProblem(
                f"{NAME} is checked out in {folder}, and moving it would disturb the files there.",
                "Switch to another branch there, or run `git switch --detach`.",
            )

    async def archive(self, tip: str) -> None:
        """Keep commits that the branch is about to lose, or cannot take."""
        await self.repository.set_ref(f"{ARCHIVE}/integration/{tip[:12]}", tip)

    async def move(self, commit: str, *, expected: str) -> None:
        await self.check_movable()
        await self.repository.set_ref(REF, commit, expected=expected)
        await self.repository.set_ref(LAST, commit)
