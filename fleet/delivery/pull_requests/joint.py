"""Plain `fleet pr`: one joint pull request for all the cards of a stack that may be delivered."""

from collections.abc import Sequence
from dataclasses import dataclass

from board.cards import Card, RequestState, Work
from board.errors import FleetError, Refused
from board.events import CardOffered
from board.store.facts import Fact
from fleet.delivery.forges import ForgeRequest
from fleet.delivery.forges.location import Location
from fleet.delivery.forges.without_api import OpenByHand, WithoutApi
from fleet.delivery.preparing import prepare
from fleet.delivery.pull_requests.destination import Destination, connect
from fleet.delivery.result import Delivery
from fleet.delivery.selection import select
from fleet.git import request_branch
from fleet.git.base import DETACHED
from fleet.git.delivered import identities_in, undelivered
from fleet.git.others_work import others_work
from fleet.git.repository import Commit
from fleet.merge.build import Change
from fleet.merge.reconcile import still_stacked
from fleet.merge.rejections import rework_for
from fleet.runner.landing_parts import LandingParts

_TAKEN_IN = "Take in the commits that were pushed to the pull request"


async def offer_stacks(parts: LandingParts, delivery: Delivery) -> None:
    for stack in await prepare(parts, None):
        location = await Location.of(parts.config.forge, stack.base)
        async with connect(location, parts.redactor) as api:
            forge = api if api and stack.base.name != DETACHED else WithoutApi(location)
            await _Joint(parts, stack, location, forge, await forge.me(), delivery).offer()


@dataclass
class _Joint(Destination):
    delivery: Delivery

    async def offer(self) -> None:
        stack, remote, delivery = self.stack, self.location.remote, self.delivery
        withdrawn = await self.store.fact_keys(Fact.WITHDRAWN)
        ours = {card.landing.identity for card in (await self.store.cards()).values()} | withdrawn
        branch = await self._branch(ours)
        if (theirs := await remote.fetch(branch)) and (await stack.snapshot()).changes:
            await self._take_in(theirs, ours)
        await self._refuse_open_conflicts()
        pending, board = await self._undelivered(theirs), await self.store.cards()
        own = {card.id for card in board.values() if card.request.state is RequestState.OPEN}
        chosen = await select(self.parts, stack, None, delivery, elsewhere=own)
        if chosen.is_empty:
            if not withdrawn.isdisjoint(identities_in(pending)):
                delivery.notes.append(
                    f"{remote.name}/{branch} holds cards that you took back. Close its request."
                )
            return
        tip = chosen.work.head
        # Fleet may replace its own earlier commits, and does once the base has moved.
        if theirs and any(commit.identity not in ours for commit in pending):
            tip = await self._with_history(tip, theirs)
        await self.push(board.values(), tip, branch, theirs)
        await self.repository.set_ref(stack.branch.pushed, tip)
        commits = await self.repository.commits_of(chosen.work)
        delivery.add(f"Pushed {branch} to {remote.name}, with", commits, chosen.cards)
        note = await self._open_or_update(branch, chosen.cards)
        delivery.notes.append(self.parts.redactor.redact(note))

    async def _branch(self, ours: set[str | None]) -> str:
        """The stack's own name, unless someone else is using that. `ours` has our identities."""
        usual = self.stack.branch.name
        personal = request_branch.personal(usual, self.me)
        if await self._pending_cards(personal):
            return personal
        if (request := await self._open_request(usual)) and request.author:
            return usual if request.author == self.me else personal
        email, pending = await self.repository.own_email(), await self._pending_cards(usual)
        is_ours = not pending or any(c.identity in ours or c.email == email for c in pending)
        return usual if is_ours else personal

    async def _take_in(self, theirs: str, ours: set[str | None]) -> None:
        """Put what others have pushed since the last time on the stack.

        If that conflicts or fails the checks, it becomes a conflict card.
        """
        stack, repository = self.stack, self.repository
        if theirs == (pushed := await repository.resolve(stack.branch.pushed)):
            return
        for commits in await others_work(repository, theirs, pushed, await stack.base.tip(), ours):
            work = Work(commits[0].parent, commits[-1].id)
            await stack.branch.archive(work.head)
            if rejection := await stack.add(Change(work, _TAKEN_IN, work.head, card=None)):
                reason = (await rework_for(repository, rejection)).reason
                await self.parts.conflict_cards.add(
                    commits, stack.base, f"was pushed to the pull request, and {reason}"
                )
        await repository.set_ref(stack.branch.pushed, theirs)

    async def _refuse_open_conflicts(self) -> None:
        """Refuse while a conflict card is open, since a push would drop a reviewer's commits."""
        unfinished = await self.parts.conflict_cards.unfinished()
        if cards := list(filter(self.stack.base.is_target_of, unfinished)):
            ids = " ".join(card.id for card in cards)
            problems = "\n".join(f"{card.id}: {card.spec.body}" for card in cards)
            raise Refused(
                f"Some work has to be brought over by a card first.\n{problems}",
                f"Nothing was pushed. Run `fleet run {ids}`, then try again.",
            )

    async def _with_history(self, tip: str, theirs: str) -> str:
        """A commit with the files of `tip`, and with `theirs` in its history."""
        repository, tree = self.repository, await self.repository.tree_of(tip)
        if await repository.contains(tip, theirs):
            return tip
        if await repository.contains(theirs, tip) and await repository.tree_of(theirs) == tree:
            return theirs
        return await repository.commit(tree, [tip, theirs], _TAKEN_IN, public=True)

    async def _open_or_update(self, branch: str, cards: Sequence[Card]) -> str:
        """Returns what to tell the user."""
        try:
            request = await self._open_request(branch)
            if request and request.author not in ("", self.me):
                url, said = request.url, f"{request.url} is left as {request.author} wrote it."
            else:
                target = request.target if request else self.stack.base.branch
                url = (await self.propose(cards, branch, target, request)).url
                said = f"{'Updated' if request else 'Opened'} {url}"
        except OpenByHand as how:
            url, said = None, f"No pull request was opened. {how}"
        except FleetError as error:
            self.delivery.lacks_request = True
            return f"No pull request was opened or updated. {error}"
        async with self.store.write() as tx:
            for card in filter(None, [await still_stacked(tx, each) for each in cards]):
                if (joined := card.request.joined(url)) != card.request:
                    await tx.move(card, CardOffered, request=joined)
        return said

    async def _open_request(self, branch: str) -> ForgeRequest | None:
        found = await self.forge.find(branch)
        return found if found and found.state is RequestState.OPEN else None

    async def _pending_cards(self, branch: str) -> list[Commit]:
        pending = await self._undelivered(await self.location.remote.fetch(branch))
        return [commit for commit in pending if commit.cards]

    async def _undelivered(self, tip: str | None) -> list[Commit]:
        return await undelivered(self.repository, tip, await self.stack.base.tip()) if tip else []
