"""The branches that fleet pushes for one person's pull requests."""

import re

from board.cards import Work
from fleet.git.card_branch import BASE_TRAILER
from fleet.git.integration import Integration
from fleet.git.repository import Commit, Repository

FOLDER = "fleet/pr"
# A person's copy of a stack's branch, for when someone else's request has the usual name.
PERSONAL = "fleet/by"
GROUPS = "fleet/groups"


def folder_of(login: str) -> str:
    return f"{FOLDER}/{_as_folder(login)}"


def personal(branch: str, login: str) -> str:
    return f"{PERSONAL}/{_as_folder(login)}/{branch.removeprefix('fleet/')}"


def joint(stack: Integration, group: str | None) -> str:
    """The usual branch of a joint request: a group's, or with None the whole stack's."""
    if not group:
        return stack.name
    return f"{GROUPS}/{group}.into.{stack.into}" if stack.into else f"{GROUPS}/{group}"


def last_taken_in(stack: Integration, group: str | None) -> str:
    """The ref with the latest tip of that branch that the stack has taken in."""
    return f"refs/{joint(stack, group)}" if group else stack.pushed


async def follow_up(repository: Repository, card_id: str, work: Work, tip: str) -> str:
    """A commit on `tip` that gives the branch the files of `work`, and so drops no commit."""
    parents = [tip] if await repository.contains(tip, work.base) else [tip, work.base]
    (commit,) = await repository.log("-1", work.head)
    message = f"Update: {commit.subject}\n\nFleet-Updates: {card_id}\nFleet-Base: {work.base}"
    tree = await repository.tree_of(work.head)
    return await repository.commit(tree, parents, message, public=True)


async def last_push(repository: Repository, card_id: str, tip: str) -> tuple[Commit, Work] | None:
    """The card's commit on its request's branch, and its work as fleet last pushed it."""
    trailer = f"--grep=^Fleet-(Card|Updates): {re.escape(card_id)}$"
    found = await repository.log("--first-parent", "--extended-regexp", trailer, tip)
    if not (first := next((each for each in reversed(found) if each.cards), None)):
        return None
    base = BASE_TRAILER.search(found[-1].message)
    return first, Work(base[1] if base else first.parent, found[-1].id)


def _as_folder(login: str) -> str:
    return re.sub(r"[^\w-]+", "-", login).strip("-") or "someone"
