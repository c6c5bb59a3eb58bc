"""`fleet gc`: frees disk space, and never deletes the only copy of any work."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import chain

from board.cards import CLOSED, State
from board.store.facts import Fact
from fleet.api.attaching import still_held
from fleet.api.open_board import OpenBoard
from fleet.folders import size_of
from fleet.git.card_branch import ARCHIVE, BRANCHES
from fleet.git.delivered import identities_in
from fleet.git.integration import PERSONS_ARCHIVES, Integration, other_bases
from fleet.git.own_work import OWN, keep, kept, landed_works, own_work
from fleet.git.repository import Repository
from fleet.runner.landing_parts import LandingParts
from fleet.user_worktree import UserWorktree
from fleet.workspaces import trash
from fleet.workspaces.pool import clear_external_homes
from mcp_servers.hub.output_store import NAME_START, OutputStore

_CARD_ARCHIVES = f"{ARCHIVE}/cards"
_USERS_BRANCHES = ("--exclude=fleet/*", "--branches", "--exclude=*/fleet/*", "--remotes")


@dataclass
class Collected:
    freed_bytes: int = 0
    archives: int = 0
    transcripts: int = 0
    kept: list[str] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)


async def collect_garbage(fleet: OpenBoard, older_than_days: float | None = None) -> Collected:
    project, done = fleet.project, Collected()
    before = size_of(project.home) + size_of(project.board_folder)
    async with fleet.stacks() as parts:
        await _close_worktrees(parts, done)
        await _drop_empty_stacks(parts, done)
        await _keep_only_needed_work(parts)
        await _drop_archives(parts, done)
        await trash.empty(project, seconds=None)
        clear_external_homes(project, unused_for=timedelta())
        if older_than_days is not None:
            await _forget_transcripts(fleet, timedelta(days=older_than_days), done)
        await fleet.store.shrink()
        done.freed_bytes = max(before - size_of(project.home) - size_of(project.board_folder), 0)
    done.kept += [
        f"{path}: files that git could not commit" for path in project.home.glob("rescued/*")
    ]
    return done


async def _close_worktrees(parts: LandingParts, done: Collected) -> None:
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


async def _drop_empty_stacks(parts: LandingParts, done: Collected) -> None:
    """Delete each branch under fleet/into that holds nothing, and that no card is headed for."""
    repository, cards = parts.project.repository, (await parts.store.cards()).values()
    in_use = {card.spec.base for card in cards if card.is_stacked or card.state not in CLOSED}
    checkouts = await repository.checkouts()
    for base in await other_bases(repository):
        branch = Integration(repository, base)
        if base in in_use or branch.ref in checkouts:
            continue
        tips = await branch.tips()
        own = filter(None, (tips.branch, tips.last, tips.fork_point))
        if not await repository.log("-1", *own, "--not", *_USERS_BRANCHES):
            await branch.delete(expected=tips)
            done.branches.append(branch.name)


async def _keep_only_needed_work(parts: LandingParts) -> None:
    """Keep a card's own work until it is delivered, and then only if its commit lacks a part."""
    repository = parts.project.repository
    works = await kept(repository)
    spare = works.keys() & await parts.store.fact_keys(Fact.WITHDRAWN)
    archived = set((await repository.refs(_CARD_ARCHIVES)).values())
    cards = [
        card
        for card in (await parts.store.cards()).values()
        if card.state is State.DONE and card.landing.identity
        if card.landing.identity in works or card.branch.head in archived
    ]
    delivered = await landed_works(repository, [card for card in cards if card.landing.delivered])
    needed = {}
    for card in cards:
        identity, work = str(card.landing.identity), delivered.get(card.id)
        if work and work.head == card.landing.commit:
            spare.add(identity)
        elif identity not in works and (work := await own_work(repository, card)):
            needed[identity] = work  # an earlier release kept only its checkpoints
    await keep(repository, needed)
    await repository.change_refs(*(f"delete {OWN}/{identity}" for identity in spare))


async def _drop_archives(parts: LandingParts, done: Collected) -> None:
    """Delete each archive ref whose work is still there without it."""
    repository, cards = parts.project.repository, await parts.store.cards()
    if not (archives := await repository.refs(ARCHIVE)):
        return
    # What each archive of a stack has, and no branch does.
    of_stacks = {
        ref: await repository.log(commit, "--not", "--branches", "--remotes")
        for ref, commit in archives.items()
        if not ref.startswith(f"{_CARD_ARCHIVES}/")
    }
    # After a squash, `fleet diff` and `fleet undo` still need each card's own commit.
    cards_commits = {card.landing.commit for card in cards.values() if card.state is State.DONE}
    needed = {
        ref: own
        for ref, commits in of_stacks.items()
        if (own := [commit for commit in commits if commit.id in cards_commits])
    }
    bases = [(stack.branch.last, stack.base.ref) for stack in await parts.stacks.in_use()]
    landed = await _identities_on(repository, *chain(*bases), *_USERS_BRANCHES)
    landed |= identities_in(list(chain(*needed.values())))
    # A card that leaves the stack takes its commit along on its own branch.
    held = landed | await _identities_on(
        repository, f"--glob={BRANCHES}", f"--glob={_CARD_ARCHIVES}", "--not", *_USERS_BRANCHES
    )
    carrying = any(card.branch.carried and card.state is not State.DONE for card in cards.values())
    deletions = []
    for ref, commit in archives.items():
        if ref in needed:
            continue
        if ref.startswith(f"{PERSONS_ARCHIVES}/"):
            spare = not of_stacks[ref]
        elif ref in of_stacks:
            spare = not carrying and all(each.identity in held for each in of_stacks[ref])
        else:
            card = cards.get(ref.removeprefix(f"{_CARD_ARCHIVES}/").partition("/")[0])
            spare = (
                card is not None and card.branch.head == commit and card.landing.identity in landed
            )
        if spare:
            deletions.append(f"delete {ref} {commit}")
        else:
            done.kept.append(f"{ref}: no branch is known to have its work")
    await repository.change_refs(*deletions)
    done.archives = len(deletions)


async def _identities_on(repository: Repository, *selection: str) -> set[str]:
    return identities_in(
        await repository.log("--ignore-missing", "--grep=Fleet-Card: ", *selection)
    )


async def _forget_transcripts(fleet: OpenBoard, age: timedelta, done: Collected) -> None:
    async with fleet.store.write() as tx:
        cards = await tx.cards()
        for card_id, time in (await tx.last_active()).items():
            finished = card_id not in cards or cards[card_id].state in CLOSED
            if finished and datetime.now(UTC) - datetime.fromisoformat(time) >= age:
                done.transcripts += await tx.delete_transcript(card_id)
        texts = await tx.mentioning(NAME_START)
    attached = [each.path for card in cards.values() for each in card.spec.attachments]
    OutputStore(fleet.project.outputs).keep_only_for(
        [*texts, *attached, *still_held(fleet.project)]
    )
