"""`fleet gc`: frees disk space, and never deletes the only copy of any work."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from board.cards import CLOSED, State
from board.events import EventType
from fleet.api.open_board import OpenBoard
from fleet.folders import size_of
from fleet.git.card_branch import ARCHIVE
from fleet.git.delivered import identities_in
from fleet.runner import lock
from fleet.runner.components import Components
from fleet.user_worktree import UserWorktree
from fleet.workspaces.pool import clear_external_homes
from mcp_servers.hub.output_store import NAME_START, OutputStore

# All that was said to an agent or by it, and all that its code printed.
_TRANSCRIPT = frozenset(each for each in EventType if not each.startswith(("card_", "run_")))


@dataclass
class Collected:
    freed_bytes: int = 0
    archives: int = 0
    transcripts: int = 0
    kept: list[str] = field(default_factory=list)


async def collect_garbage(fleet: OpenBoard, older_than_days: float | None = None) -> Collected:
    project, done = fleet.project, Collected()
    with lock.exclusive(project):
        before = size_of(project.home) + size_of(project.board_folder)
        async with Components.open(fleet.project, fleet.store, fleet.config()) as parts:
            await parts.recover()
            await _close_worktrees(parts, done)
            await _drop_archives(parts, done)
        clear_external_homes(project, unused_for=timedelta())
        if older_than_days is not None:
            await _forget_transcripts(fleet, timedelta(days=older_than_days), done)
        await fleet.store.shrink()
        done.freed_bytes = max(before - size_of(project.home) - size_of(project.board_folder), 0)
    done.kept += [
        f"{path}: files that git could not commit" for path in project.home.glob("rescued/*")
    ]
    return done


async def _close_worktrees(parts: Components, done: Collected) -> None:
    cards = (await parts.store.cards()).values()
    in_use = [
        UserWorktree.of(parts.project, card) for card in cards if card.state is not State.DONE
    ]
    for opened in UserWorktree.all(parts.project):
        if opened in in_use:
            done.kept.append(f"{opened.worktree.path}: its card has not landed")
        elif not await opened.is_spare():
            done.kept.append(f"{opened.worktree.path}: it has edits that no card has taken")
        else:
            await opened.remove()


async def _drop_archives(parts: Components, done: Collected) -> None:
    """Delete each archive ref whose work has landed and is still on a branch."""
    repository, cards = parts.project.repository, await parts.store.cards()
    if not (archives := await repository.refs(ARCHIVE)):
        return
    stacks = await parts.stacks.in_use()
    branches = [ref for stack in stacks for ref in (stack.branch.last, stack.base.ref)]
    landed = identities_in(
        await repository.log("--ignore-missing", "--grep=Fleet-Card: ", *branches)
    )
    carrying = any(card.branch.carried and card.state is not State.DONE for card in cards.values())
    deletions = []
    for ref, commit in archives.items():
        kind, owner, *_ = ref.removeprefix(f"{ARCHIVE}/").split("/")
        if kind == "cards":
            card = cards.get(owner)
            spare = (
                card is not None and card.branch.head == commit and card.landing.identity in landed
            )
        else:
            needed = await repository.log(commit, "--not", "--branches", "--remotes")
            spare = not carrying and all(each.identity in landed for each in needed)
        if spare:
            deletions.append(f"delete {ref} {commit}")
        else:
            done.kept.append(f"{ref}: no branch is known to have its work")
    await repository.change_refs(*deletions)
    done.archives = len(deletions)


async def _forget_transcripts(fleet: OpenBoard, age: timedelta, done: Collected) -> None:
    async with fleet.store.write() as tx:
        cards = await tx.cards()
        for card_id, time in (await tx.last_active()).items():
            finished = card_id not in cards or cards[card_id].state in CLOSED
            if finished and datetime.now(UTC) - datetime.fromisoformat(time) >= age:
                done.transcripts += await tx.delete_events(card_id, _TRANSCRIPT)
        texts = await tx.mentioning(NAME_START)
    OutputStore(fleet.project.outputs).keep_only_for(texts)
