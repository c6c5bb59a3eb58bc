"""Sharing work through a remote: taking in what others pushed, and pushing unfinished cards."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from board.cards import CLOSED, Card, Work
from board.errors import InvalidInput, Refused
from board.store import Store
from fleet.attempt.checks import Checks
from fleet.attempt.external_logins import secrets_of
from fleet.attempt.review_rules import ReviewRules
from fleet.config.schema import Config
from fleet.git import integration
from fleet.git.card_branch import CardBranch
from fleet.git.command import GitError
from fleet.git.delivered import undelivered
from fleet.git.integration import Integration
from fleet.git.patch import Patch
from fleet.git.remote import Remote
from fleet.merge.conflict_cards import ConflictCards


@dataclass(frozen=True)
class RemoteWork:
    config: Config
    store: Store
    remote: Remote
    checks: Checks
    rules: ReviewRules
    conflict_cards: ConflictCards

    async def take_in(self, theirs: str, ours: Work) -> str:
        """Move the branch to a tip that may replace `theirs` on the remote, and return that tip.

        Fleet may replace its own earlier commits, and does once the base has moved. Other people's
        commits are merged in. If they conflict or fail the checks, they become a conflict card.
        """
        repository = self.remote.repository
        if await repository.contains(ours.head, theirs):
            return ours.head
        pushed = await repository.resolve(integration.PUSHED)
        pending = await undelivered(repository, theirs, ours.base)
        if not pending or (theirs == pushed and all(commit.cards for commit in pending)):
            return ours.head

        goes_on = pushed is not None and await repository.contains(theirs, pushed)
        news = Work(pushed if pushed and goes_on else pending[0].parent, theirs)
        tip = await self._joined(news, ours.head)
        failure = await self.checks.verdict(tip, self.config.merge_checks) if tip else None
        if tip and not failure:
            await Integration(repository).move(tip, expected=ours.head)
        else:
            await Integration(repository).archive(theirs)
            trouble = failure.headline if failure else "it conflicts with what has landed since"
            commits = await repository.commits_of(news)
            await self.conflict_cards.add(commits, f"was pushed to the pull request, and {trouble}")
        await repository.set_ref(integration.PUSHED, theirs)
        return await Integration(repository).tip()

    async def _joined(self, news: Work, ours: str) -> str | None:
        repository = self.remote.repository
        if await repository.contains(news.head, ours):
            return news.head
        merge = await repository.apply(news, ours)
        if not merge.clean:
            return None
        message = "Take in the commits that were pushed to the pull request"
        return await repository.commit(merge.tree, [ours, news.head], message, public=True)

    async def push_unfinished(self) -> AsyncIterator[str]:
        """Push the branch of each unfinished card. Yields a message for each."""
        for card in (await self.store.cards()).values():
            if card.branch.started and card.state not in CLOSED:
                branch = CardBranch(self.remote.repository, card.id)
                try:
                    if await self._push(card, branch):
                        yield f"Pushed {branch.name}."
                except (GitError, InvalidInput, Refused) as error:
                    yield f"Did not push {branch.name}: {error.cause}"

    async def _push(self, card: Card, branch: CardBranch) -> bool:
        """Returns False if the card has no work to push."""
        repository, work = self.remote.repository, await branch.work()
        if not work or not (patch := await Patch.of(repository, work)).files:
            return False
        if external := self.config.external(card.spec.agent):
            self.rules.redactor.learn(secrets_of(external))
        # A push would publish a secret, or have the forge run a workflow that no one has read.
        if held := self.rules.concerns(patch):
            raise Refused(f"{'; '.join(held)}.")
        theirs = await self.remote.fetch(branch.name)
        if theirs and not await repository.contains(work.head, theirs):
            raise Refused(f"{self.remote.name} has other work there.")
        await branch.check_movable()
        await self.remote.push(
            await branch.condense(work, card.spec.title, theirs), branch.name, replacing=theirs
        )
        return True
