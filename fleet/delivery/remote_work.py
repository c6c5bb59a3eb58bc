"""Sharing work through a remote: taking in what others pushed, and pushing unfinished cards."""

from collections.abc import AsyncIterator

from board.cards import CLOSED, Card, Work
from board.errors import InvalidInput, Refused
from fleet.attempt.engine import Engine
from fleet.attempt.external_logins import secrets_of
from fleet.attempt.review_rules import concerns
from fleet.git import integration
from fleet.git.card_branch import CardBranch
from fleet.git.command import GitError
from fleet.git.delivered import undelivered
from fleet.git.patch import Patch
from fleet.git.remote import Remote
from fleet.merge.conflict_cards import add_carrier


async def take_in(engine: Engine, theirs: str, ours: Work) -> str:
    """Move the branch to a tip that may replace `theirs` on the remote, and return it.

    Fleet's own earlier commits may be replaced, as they are once the base has moved. Anyone else's
    stay in the history until the base has them. If they conflict or fail, they become a card.
    """
    repository = engine.repository
    if await repository.contains(ours.head, theirs):
        return ours.head
    pushed = await repository.resolve(integration.PUSHED)
    pending = await undelivered(repository, theirs, ours.base)
    if not pending or (theirs == pushed and all(commit.cards for commit in pending)):
        return ours.head

    goes_on = pushed is not None and await repository.contains(theirs, pushed)
    news = Work(pushed if pushed and goes_on else pending[0].parent, theirs)
    tip = await _joined(engine, news, ours.head)
    failure = await engine.checks.verdict(tip, engine.config.merge_checks) if tip else None
    if tip and not failure:
        await engine.integration.move(tip, expected=ours.head)
    else:
        await engine.integration.archive(theirs)
        trouble = failure.headline if failure else "it conflicts with what has landed since"
        commits = await repository.commits_of(news)
        await add_carrier(engine, commits, f"was pushed to the pull request, and {trouble}")
    await repository.set_ref(integration.PUSHED, theirs)
    return await engine.integration.tip()


async def _joined(engine: Engine, news: Work, ours: str) -> str | None:
    repository = engine.repository
    if await repository.contains(news.head, ours):
        return news.head
    merge = await repository.apply(news, ours)
    if not merge.clean:
        return None
    message = "Take in the commits that were pushed to the pull request"
    return await repository.commit(merge.tree, [ours, news.head], message, public=True)


async def push_unfinished(engine: Engine, remote: Remote) -> AsyncIterator[str]:
    """Yields what came of each card, for the user to read."""
    for card in (await engine.store.cards()).values():
        if card.branched and card.state not in CLOSED:
            branch = CardBranch(engine.repository, card.id)
            try:
                if await _push(engine, remote, card, branch):
                    yield f"Pushed {branch.name}."
            except (GitError, InvalidInput, Refused) as error:
                yield f"Did not push {branch.name}: {error.cause}"


async def _push(engine: Engine, remote: Remote, card: Card, branch: CardBranch) -> bool:
    """False if it has no work."""
    repository, work = engine.repository, await branch.work()
    if not work or not (patch := await Patch.of(repository, work)).files:
        return False
    if external := engine.config.external(card.spec.agent):
        engine.redactor.learn(secrets_of(external))
    # A push would publish a secret, or have the forge run a workflow that no one has read.
    if held := concerns(patch, engine.config.workspace.protect, engine.redactor):
        raise Refused(f"{'; '.join(held)}.")
    theirs = await remote.fetch(branch.name)
    if theirs and not await repository.contains(work.head, theirs):
        raise Refused(f"{remote.name} has other work there.")
    await branch.check_movable()
    await remote.push(
        await branch.condense(work, card.spec.title, theirs), branch.name, replacing=theirs
    )
    return True
