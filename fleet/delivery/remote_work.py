"""Sharing work through a remote: taking in what others pushed, and pushing unfinished cards."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from board.cards import CLOSED, Card, Work
from board.errors import InvalidInput, Refused
from board.store import Store
from board.store.facts import Fact
from fleet.agents.external_logins import secrets_of
from fleet.config.schema import Config
from fleet.gates.review_rules import ReviewRules
from fleet.git.card_branch import CardBranch
from fleet.git.command import GitError
from fleet.git.delivered import identities_in, undelivered
from fleet.git.others_work import others_work
from fleet.git.patch import Patch
from fleet.git.remote import Remote
from fleet.merge.build import Change
from fleet.merge.rejections import rework_for
from fleet.merge.stack import Stack
from fleet.merge.unowned_commits import ConflictCards

_TAKEN_IN = "Take in the commits that were pushed to the pull request"


@dataclass(frozen=True)
class RemoteWork:
    config: Config
    store: Store
    remote: Remote
    rules: ReviewRules
    conflict_cards: ConflictCards

    async def take_in(self, stack: Stack, theirs: str) -> None:
        """Put what others have pushed since the last time on the stack.

        If that conflicts or fails the checks, it becomes a conflict card.
        """
        repository = self.remote.repository
        if theirs == (pushed := await repository.resolve(stack.branch.pushed)):
            return
        base_tip, ours = await stack.base.tip(), await self.our_identities()
        for commits in await others_work(repository, theirs, pushed, base_tip, ours):
            work = Work(commits[0].parent, commits[-1].id)
            await stack.branch.archive(work.head)
            if rejection := await stack.add(Change(work, _TAKEN_IN, work.head, card=None)):
                reason = (await rework_for(repository, rejection)).reason
                await self.conflict_cards.add(
                    commits, stack.base, f"was pushed to the pull request, and {reason}"
                )
        await repository.set_ref(stack.branch.pushed, theirs)

    async def keeping_others_commits(self, stack: Stack, offer: Work, theirs: str | None) -> str:
        """The commit to push over `theirs`: the offer, with other people's commits as history.

        Fleet may replace its own earlier commits, and does once the base has moved.
        """
        repository = self.remote.repository
        if (
            not theirs
            or await repository.contains(offer.head, theirs)
            or not await self._has_others_work(stack, theirs)
        ):
            return offer.head
        tree = await repository.tree_of(offer.head)
        if (
            await repository.contains(theirs, offer.head)
            and await repository.tree_of(theirs) == tree
        ):
            return theirs
        return await repository.commit(tree, [offer.head, theirs], _TAKEN_IN, public=True)

    async def holds_withdrawn_work(self, stack: Stack, theirs: str) -> bool:
        pending = await undelivered(self.remote.repository, theirs, await stack.base.tip())
        return not (await self.store.fact_keys(Fact.WITHDRAWN)).isdisjoint(identities_in(pending))

    async def _has_others_work(self, stack: Stack, theirs: str) -> bool:
        """Whether the remote's branch has undelivered commits that this board did not make."""
        pending = await undelivered(self.remote.repository, theirs, await stack.base.tip())
        ours = await self.our_identities()
        return any(commit.identity not in ours for commit in pending)

    async def our_identities(self) -> set[str | None]:
        landed = {card.landing.identity for card in (await self.store.cards()).values()}
        return landed | await self.store.fact_keys(Fact.WITHDRAWN)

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
        if held := self.rules.findings(patch):
            raise Refused(f"{'; '.join(each.text for each in held)}.")
        await self._check_what_it_stands_on(work)
        theirs = await self.remote.fetch(branch.name)
        if theirs and not await repository.contains(work.head, theirs):
            raise Refused(f"{self.remote.name} has other work there.")
        await branch.check_movable()
        await self.remote.push(
            await branch.condense(work, card.spec.title, theirs), branch.name, replacing=theirs
        )
        return True

    async def _check_what_it_stands_on(self, work: Work) -> None:
        """Pushing a branch also publishes the landed cards below it."""
        below = await self.remote.repository.log(work.base, "--not", "--remotes")
        withdrawn = await self.store.fact_keys(Fact.WITHDRAWN)
        cards = (await self.store.cards()).values()
        flagged = {c.landing.identity for c in cards if c.awaits_approval and c.branch.flags}
        for commit in below:
            name = next(iter(commit.cards), commit.subject)
            if commit.identity in flagged:
                raise Refused(f"it stands on {name}, which is flagged and not approved.")
            if commit.identity in withdrawn:
                raise Refused(f"it stands on a version of {name} that has left the stack.")
