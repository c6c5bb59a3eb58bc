"""`fleet pr`: one joint pull request for a stack's cards that may be delivered, or for a group's.

A card is in one joint request at most.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from board.cards import Card, RequestState, Work
from board.delivery import NOT_LANDED, why_they_stay
from board.errors import FleetError, Outage, Refused
from board.events import CardOffered, Notice
from board.graph import scope_of
from board.store.facts import Fact, Pushed
from board.store.reader import Reader
from fleet.delivery.forges import ForgeRequest
from fleet.delivery.forges.location import Location
from fleet.delivery.forges.without_api import GhCannotTell, OpenByHand, WithoutApi
from fleet.delivery.preparing import prepare
from fleet.delivery.pull_requests.destination import (
    Destination,
    ForcePushDeclined,
    connect,
    one_at_a_time,
)
from fleet.delivery.result import Delivery
from fleet.delivery.selection import Selection, name_of, select
from fleet.formatting import listed
from fleet.git import request_branch
from fleet.git.base import DETACHED
from fleet.git.delivered import identities_in, undelivered
from fleet.git.others_work import others_work
from fleet.git.repository import Commit
from fleet.merge import pushed_work
from fleet.merge.build import Change
from fleet.merge.reconcile import still_stacked
from fleet.merge.rejections import rework_for
from fleet.merge.stack import Stack
from fleet.runner.landing_parts import LandingParts

_TAKEN_IN = "Take in the commits that were pushed to the pull request"
_WITH_HISTORY = "Keep the earlier commits of the pull request"
_FOR_A_GROUP = f"{_TAKEN_IN} of group "


class NeedsWholePush(Refused):
    """Cards cannot simply be left out of the branch. `fleet pr` builds it anew."""


async def offer_stacks(
    parts: LandingParts, delivery: Delivery, named: Sequence[Card] = (), group: str | None = None
) -> None:
    """Add the named cards to the joint request, all or none. With no names, all that may go."""
    for stack in await prepare(parts, None):
        offers: dict[str | None, Sequence[str] | None] = {}
        if ids := [card.id for card in named if stack.base.is_target_of(card)]:
            offers[group] = ids
        elif not named:
            unwanted = (await pushed_work.unwanted(parts.store)).values()
            offers = {r.group: () for r in unwanted if r.group and stack.base.is_named(r.base)}
            offers[None] = None
        for each, adding in offers.items():
            async with one_at_a_time(parts), opened(parts, stack, each) as joint:
                await joint.offer(delivery, adding)
    for card_id in delivery.delivered:  # one request has left it to another
        delivery.stayed.pop(card_id, None)


@asynccontextmanager
async def opened(parts: LandingParts, stack: Stack, group: str | None) -> AsyncIterator["Joint"]:
    location = await Location.of(parts.config.forge, stack.base)
    async with connect(location, parts.redactor) as api:
        forge = api if api and stack.base.name != DETACHED else WithoutApi(location)
        yield Joint(parts, stack, location, forge, await forge.me(), group)


@dataclass
class Joint(Destination):
    group: str | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._usual = request_branch.joint(self.stack.branch, self.group)
        self._pushed = request_branch.last_taken_in(self.stack.branch, self.group)
        # The subject of the commits that bring others' pushes onto the stack.
        self._taken_in = f"{_FOR_A_GROUP}{self.group}" if self.group else _TAKEN_IN

    async def offer(self, delivery: Delivery, adding: Sequence[str] | None) -> None:
        """Push the cards that it has, and these. With None, push all that may go."""
        stack, remote = self.stack, self.location.remote
        withdrawn = await self.store.fact_keys(Fact.WITHDRAWN)
        ours = {card.landing.identity for card in (await self.store.cards()).values()} | withdrawn
        branch = await self._branch(ours)
        pending = await self._undelivered(theirs := await remote.fetch(branch))
        unwanted = identities_in(pending) & (await pushed_work.unwanted(self.store)).keys()
        if theirs and (unwanted or (await stack.snapshot()).changes):
            await self._take_in(theirs, ours)
        await self._refuse_open_conflicts()
        chosen = await self._select(delivery, adding, theirs)
        if chosen.is_empty and not unwanted:
            if not withdrawn.isdisjoint(identities_in(pending)):
                delivery.notes.append(
                    f"{remote.name}/{branch} has cards that have left the stack. Do not merge it."
                )
            return
        # Fleet may replace its own earlier commits, and does once the base has moved.
        is_shared = any(commit.identity not in ours for commit in pending)
        if chosen.is_empty:
            delivery.notes += filter(None, [await self._bring_in_line(branch, None)])
        await self._replace(branch, chosen, theirs, is_shared=is_shared)
        if chosen.is_empty:
            delivery.notes.append(f"{remote.name}/{branch} no longer has what you took back.")
            return
        commits = await self.repository.commits_of(chosen.work)
        delivery.add(f"Pushed {branch} to {remote.name}, with", commits, chosen.cards)
        note = await self._open_or_update(branch, chosen.cards, delivery)
        delivery.notes.append(self.parts.redactor.redact(note))

    async def retract(self, unwanted: Mapping[str, Pushed]) -> None:
        """Push the branch without the cards that have left the stack. Nothing is added to it."""
        remote, usual = self.location.remote, self._usual
        tips = {usual: await remote.fetch(usual)} | await remote.fetch_folder(
            request_branch.PERSONAL
        )
        for branch, theirs in tips.items():
            is_ours = branch.endswith(usual.removeprefix("fleet"))
            if (
                is_ours
                and theirs
                and identities_in(await self._undelivered(theirs)) & unwanted.keys()
            ):
                await self._retract_from(branch, theirs, unwanted)
                return
        async with self.store.write() as tx:  # someone has mended it by hand
            await pushed_work.update(tx, unwanted, is_offered=False)

    async def _select(
        self, delivery: Delivery, adding: Sequence[str] | None, theirs: str | None
    ) -> Selection:
        board, snapshot = await self.store.cards(), await self.stack.snapshot()
        here = {name_of(c) for c in snapshot.changes if await self._belongs(c, theirs)}
        offered = {name_of(change) for change in snapshot.changes if _is_offered(change)}
        own = (card.id for card in board.values() if card.request.state is RequestState.OPEN)
        elsewhere = dict.fromkeys(offered - here, "it is in another pull request")
        elsewhere |= dict.fromkeys(own, "it has a pull request of its own")
        wanted = None
        if adding is not None:
            # A group stands for the cards that this request can take.
            left_out = why_they_stay(board, elsewhere) if self.group else {}
            adding = [each for each in adding if each not in left_out]
            wanted = here | (scope_of(board, adding) if adding else set())
        chosen = await select(self.parts, self.stack, wanted, delivery, elsewhere)
        going = {card.id for card in chosen.cards}
        if staying := [
            c for c in adding or () if c not in going and not board[c].landing.delivered
        ]:
            reasons = (
                f"Card {c!r} cannot go: {delivery.stayed.get(c, NOT_LANDED)}." for c in staying
            )
            raise Refused("\n".join(reasons), f"Nothing was pushed for {self.stack.base.name}.")
        return chosen

    async def _belongs(self, change: Change, theirs: str | None) -> bool:
        """Whether this request has the change, or it is what a reviewer pushed here."""
        if not (card := change.card):
            subject = change.message.partition("\n")[0]
            return subject == self._taken_in or not (self.group or _is_offered(change))
        if theirs and (carried := card.branch.carried) and not card.request.is_joint:
            return await self.repository.contains(theirs, carried.head)
        return await self._has(self.store, card)

    async def _has(self, board: Reader, card: Card) -> bool:
        is_joint = card.is_stacked and card.request.is_joint
        return is_joint and await pushed_work.group_request_of(board, card) == self.group

    def _is_for_here(self, record: Pushed) -> bool:
        is_joint = record.is_joint and record.group == self.group
        return is_joint and self.stack.base.is_named(record.base)

    async def _retract_from(self, branch: str, theirs: str, unwanted: Mapping[str, Pushed]) -> None:
        if theirs != await self.repository.resolve(self._pushed):
            raise NeedsWholePush(f"Someone else has pushed to {branch}.")
        commits = await self.repository.commits_of(Work(await self.stack.base.tip(), theirs))
        async with self.store.write() as tx:  # so that no card leaves the stack between the two
            withdrawn, board = await tx.fact_keys(Fact.WITHDRAWN), (await tx.cards()).values()
        cards = {card.landing.identity: card for card in board if card.is_stacked}
        rest = [
            Change(each.work, each.message, each.identity, cards.get(each.identity), each)
            for each in commits
            if each.identity not in withdrawn
        ]
        build = await self.parts.builder.build(commits[0].parent, rest, theirs)
        if rejection := build.first_rejection:
            why = (await rework_for(self.repository, rejection)).reason
            raise NeedsWholePush(f"The rest of {branch} does not stand without it: {why}.")
        kept = Selection(Work(build.onto, build.tip), [each.card for each in rest if each.card])
        is_shared = not all(commit.cards for commit in commits)
        # Closed first, since a forge can take a branch with no commit of its own for merged.
        said = await self._bring_in_line(branch, None) if kept.is_empty else ""
        await self._replace(branch, kept, theirs, is_shared=is_shared)
        said = said if kept.is_empty else await self._bring_in_line(branch, kept.cards)
        ids = sorted({each.card for each in unwanted.values()})
        text = f"Pushed {branch} to {self.location.remote.name} without {listed(ids)}. {said}"
        await self.store.record(Notice(self.parts.redactor.redact(text.strip()), card=ids[0]))

    async def _replace(
        self, branch: str, chosen: Selection, theirs: str | None, *, is_shared: bool
    ) -> None:
        """Push the selection. It is recorded first, so that an `undo` at any moment knows."""
        tip, remote = chosen.work.head, self.location.remote
        if theirs and is_shared:
            tip = await self._with_history(tip, theirs)
        async with self.store.write() as tx:
            left = await pushed_work.withdrawn(tx)
            for card in chosen.cards:
                if not (current := await still_stacked(tx, card)):
                    raise Refused(
                        f"Card {card.id!r} left the stack while the push was being checked.",
                        "Nothing was pushed. Run the command again.",
                    )
                await pushed_work.note_push(
                    tx, current, f"{remote.name}/{branch}", group=self.group
                )
        cards = (await self.store.cards()).values()
        try:
            await self.push(cards, tip, branch, theirs)
        except ForcePushDeclined:
            tip = await self._with_history(tip, str(theirs))
            await self.push(cards, tip, branch, theirs)
        await self.repository.set_ref(self._pushed, tip)
        gone = {k: r for k, r in left.items() if self._is_for_here(r)}
        async with self.store.write() as tx:
            await pushed_work.update(tx, gone, is_offered=False)
            going = {card.id for card in chosen.cards}
            for card in filter(self.stack.base.is_target_of, (await tx.cards()).values()):
                if card.id not in going and await self._has(tx, card):
                    await tx.update(card, request=card.request.off_the_stack())

    async def _bring_in_line(self, branch: str, cards: Sequence[Card] | None) -> str:
        """Describe an open request anew, or with None close it. Returns what to tell the user."""
        try:
            request = await self.forge.find(branch)
            if not (request and request.state is RequestState.OPEN):
                return ""
            if request.author not in ("", self.me):
                return f"{request.url} is left as {request.author} wrote it."
            if cards is None:
                await self.forge.close(request)
                return f"Closed {request.url}."
            return f"Updated {(await self.propose(cards, branch, request.target, request)).url}."
        except FleetError as error:
            return self.parts.redactor.redact(f"Its pull request was left as it is. {error}")

    async def _branch(self, ours: set[str | None]) -> str:
        """The stack's own name, unless someone else is using that. `ours` has our identities."""
        usual = self._usual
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
        if theirs == (pushed := await repository.resolve(self._pushed)):
            return
        for commits in await others_work(repository, theirs, pushed, await stack.base.tip(), ours):
            work = Work(commits[0].parent, commits[-1].id)
            await stack.branch.archive(work.head)
            if rejection := await stack.add(Change(work, self._taken_in, work.head, card=None)):
                reason = (await rework_for(repository, rejection)).reason
                await self.parts.conflict_cards.add(
                    commits, stack.base, f"was pushed to the pull request, and {reason}"
                )
        await repository.set_ref(self._pushed, theirs)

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
        return await repository.commit(tree, [tip, theirs], _WITH_HISTORY, public=True)

    async def _open_or_update(self, branch: str, cards: Sequence[Card], delivery: Delivery) -> str:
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
        except Outage:
            raise
        except FleetError as error:
            delivery.lacks_request = True
            return f"No pull request was opened or updated. {error}"
        async with self.store.write() as tx:
            for card in filter(None, [await still_stacked(tx, each) for each in cards]):
                if (joined := card.request.joined(url)) != card.request:
                    await tx.move(card, CardOffered, request=joined)
        return said

    async def _open_request(self, branch: str) -> ForgeRequest | None:
        try:
            found = await self.forge.find(branch)
        except GhCannotTell:  # the push needs no `gh`, and opening the request shows what is wrong
            return None
        return found if found and found.state is RequestState.OPEN else None

    async def _pending_cards(self, branch: str) -> list[Commit]:
        pending = await self._undelivered(await self.location.remote.fetch(branch))
        return [commit for commit in pending if commit.cards]

    async def _undelivered(self, tip: str | None) -> list[Commit]:
        return await undelivered(self.repository, tip, await self.stack.base.tip()) if tip else []


def _is_offered(change: Change) -> bool:
    """Whether some joint request has a claim on it."""
    return change.card.request.is_joint if change.card else change.message.startswith(_FOR_A_GROUP)
