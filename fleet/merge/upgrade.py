"""Converts, once, what the first release kept differently. No other file knows those shapes.

The second release read them as they were, so its boards may hold them too. This part of the
migration needs git, so it runs after the tables' own (`board/store/schema.py`).
"""

from dataclasses import replace

from board.cards import Card, State
from board.store import Store, Transaction
from board.store.facts import NEEDS_UPGRADE, Fact
from fleet.git.integration import Integration
from fleet.git.repository import Repository
from fleet.git.worktree import Worktree
from fleet.merge.withdraw import withdraw
from fleet.project import Project


async def upgrade(project: Project, store: Store) -> None:
    async with store.write() as tx:
        if await tx.get_fact(Fact.SETTING, NEEDS_UPGRADE):  # another process may have been first
            _link_pools(project)
            await _give_identities(tx, project.repository)
            await _unpack_conflict_cards(tx, project.repository)
            await tx.set_fact(Fact.SETTING, NEEDS_UPGRADE, None)


def _link_pools(project: Project) -> None:
    """Link each pool of worktrees that a dead runner left to its repository."""
    for entry in project.git_dir.glob("worktrees/fleet-*"):
        worktree = Worktree.registered(project.repository, entry.name)
        if worktree and worktree.path.match("pools/*/*/*") and worktree.path.is_dir():
            link = worktree.path.parents[1] / "repository"
            owner = worktree.path.parents[3] / "checkout/.git"
            if owner.exists() and not link.is_symlink():
                link.symlink_to(owner.resolve())


async def _give_identities(tx: Transaction, repository: Repository) -> None:
    """Give each landing its hash as an identity. Git's is used, as the stored one may be stale."""
    cards = (await tx.cards()).values()
    old = [c for c in cards if (c.landing.commit or c.landing.candidate) and not c.landing.identity]
    if not old:
        return
    stack = Integration(repository, None).ref
    commits = await repository.log("--ignore-missing", "--reverse", "--grep=Fleet-Card", stack)
    latest = {each.cards[0]: each.id for each in commits if each.cards and not each.changes}
    for card in old:
        commit = (
            latest.get(card.id, card.landing.commit) if card.is_stacked else card.landing.commit
        )
        identity = commit or card.landing.candidate
        await tx.update(card, landing=replace(card.landing, commit=commit, identity=identity))


async def _unpack_conflict_cards(tx: Transaction, repository: Repository) -> None:
    """A conflict card took over other cards' work, and they then had no commits of their own.

    It keeps that work. Each of those cards becomes its child, and lands after it with no change.
    """
    emptied = {}
    for conflict in (await tx.cards()).values():
        work = conflict.branch.carried
        if not work or conflict.state is State.CANCELLED or conflict.landing.delivered:
            continue
        ids = [each for commit in await repository.commits_of(work) for each in commit.cards]
        for card in (await tx.cards(ids)).values():
            if card.is_stacked and card.id != conflict.id:
                await _empty(tx, repository, card, conflict, work.base)
                emptied[card.id] = conflict.id
    for card_id, conflict_id in emptied.items():
        if (card := await tx.card(card_id)).is_stacked:
            await withdraw(tx, repository, card, f"its work is part of {conflict_id}")


async def _empty(
    tx: Transaction, repository: Repository, card: Card, conflict: Card, onto: str
) -> None:
    commit = await repository.commit(await repository.tree_of(onto), [onto], card.id)
    card = await tx.update(
        card,
        branch=replace(card.branch, head=None, files=()),
        landing=replace(card.landing, commit=commit, identity=commit),
    )
    await tx.edit(card, replace(card.spec, after=(*card.spec.after, conflict.id)))
