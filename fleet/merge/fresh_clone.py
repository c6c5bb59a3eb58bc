"""A fresh clone has no board. What earlier clones did for a plan's cards is found in git."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from board.cards import Branch, Card, Landing, PullRequest, RequestState, State, Work
from board.errors import EnvironmentProblem
from board.events import CardFoundLanded, CardRestored
from board.store import Store
from board.store.facts import Fact
from fleet.config.schema import Config
from fleet.git import request_branch
from fleet.git.card_branch import BRANCHES, CardBranch
from fleet.git.card_identity import Name, by_name, name_of
from fleet.git.command import GitError
from fleet.git.delivered import undelivered
from fleet.git.remote import MIRRORED, OFFERED, Remote
from fleet.git.repository import Commit
from fleet.merge.conditions import Conditions
from fleet.merge.message import subject_of
from fleet.merge.stack import Stack
from fleet.merge.stacks import Stacks
from fleet.notices import Notices


@dataclass(frozen=True)
class EarlierClones:
    config: Config
    store: Store
    stacks: Stacks
    notices: Notices

    async def adopt_work(self) -> list[str]:
        """Returns the ids of the cards that were looked for."""
        if cards := await self._candidates():
            theirs = await self._fetch()
            for stack in await self.stacks.fetched(await self.stacks.for_cards(cards)):
                await self._adopt(stack, list(filter(stack.base.is_target_of, cards)), theirs)
        return [card.id for card in cards]

    async def known_to_have_landed(self) -> list[Card]:
        """The cards that have landed as far as this clone can tell, with nothing fetched."""
        found, cards = [], await self._candidates()
        for stack in await self.stacks.for_cards(cards):
            refs = (stack.base.ref, f"--glob=refs/*/{stack.branch.name}*")
            commits = await stack.base.repository.log(
                "--ignore-missing", "--grep=Fleet-Card: ", *refs
            )
            landed = by_name(commits)
            found += [c for c in cards if stack.base.is_target_of(c) and self._commit_of(c, landed)]
        return found

    async def _candidates(self) -> list[Card]:
        return [c for c in (await self.store.cards()).values() if c.planned and c.is_untouched]

    async def _fetch(self) -> dict[str, str]:
        """Fetch fleet's refs from the remote, and the whole history, where any card may be."""
        base = self.stacks.default.base
        try:
            return await (await Remote.to_push_to(base)).mirror()
        except GitError as error:
            if await base.repository.is_shallow():
                raise EnvironmentProblem(
                    f"This clone is shallow, and its history cannot be fetched.\n{error}",
                    "Landed cards would be done again. Let git fetch, or clone in full.",
                ) from error
            await self.notices.post(
                f"The remote was not asked what other clones have done. {error}"
            )
        except EnvironmentProblem:
            pass  # there is no remote
        return {}

    async def _adopt(self, stack: Stack, cards: Sequence[Card], theirs: Mapping[str, str]) -> None:
        base = await stack.base.tip()
        delivered = by_name(await stack.base.repository.log("--grep=Fleet-Card: ", base))
        for ref, tip in theirs.items():
            if ref.startswith(f"{MIRRORED}/{OFFERED}"):
                unfound = [card for card in cards if not self._commit_of(card, delivered)]
                delivered = await self._squashed(stack, unfound, Work(base, tip)) | delivered
        pending = await self._on_the_stack(stack, await self._our_offer(stack, cards, theirs))
        known = await Conditions.read(stack.branch, base)
        for card in cards:
            if commit := self._commit_of(card, delivered):
                await self._mark_done(card, commit, None)
            elif commit := self._commit_of(card, pending):
                await self._mark_done(card, commit, known)
            elif not await self._take_request(card, theirs):
                await self._take_unfinished(card, theirs.get(f"{MIRRORED}/{BRANCHES}/{card.id}"))

    async def _squashed(
        self, stack: Stack, cards: Sequence[Card], offer: Work
    ) -> dict[Name, Commit]:
        """Find cards whose trailers a squash dropped, by the changes that were offered."""
        repository = stack.base.repository
        commits = await repository.commits_of(offer)
        offered = by_name(commits)
        if not any(self._commit_of(card, offered) for card in cards):
            return {}
        pending = {commit.id for commit in await undelivered(repository, offer.head, offer.base)}
        return by_name(commit for commit in commits if commit.id not in pending)

    async def _our_offer(
        self, stack: Stack, cards: Sequence[Card], theirs: Mapping[str, str]
    ) -> str | None:
        """The remote's copy of this stack, unless it is another person's, of other cards."""
        repository, name = stack.base.repository, stack.branch.name
        email, base = await repository.own_email(), await stack.base.tip()
        personal = _tips_at(theirs, request_branch.PERSONAL, name.removeprefix("fleet/"))
        usual = theirs.get(f"{MIRRORED}/{stack.branch.ref}")
        for tip in filter(None, [*personal, usual]):
            commits = await undelivered(repository, tip, base)
            named = by_name(commits) if tip == usual else {}
            is_ours = any(commit.cards and commit.email == email for commit in commits)
            if is_ours or any(self._commit_of(card, named) for card in cards):
                return tip
        return None

    async def _take_request(self, card: Card, theirs: Mapping[str, str]) -> bool:
        """Take the card's work from the branch of its own pull request. It then needs no agent."""
        repository = self.stacks.default.base.repository
        for tip in _tips_at(theirs, request_branch.FOLDER, card.id):
            commit, work = await request_branch.last_push(repository, card.id, tip) or (None, None)
            if not (commit and work and self._commit_of(card, by_name([commit]))):
                continue
            if commit.email != await repository.own_email():
                continue
            head = (await CardBranch(repository, card.id).start(work)).head
            summary = "\n\n".join(commit.message.strip().split("\n\n")[1:-1])
            files = tuple(await repository.files(work))
            request = PullRequest(
                state=RequestState.WANTED, pushed=work, is_shared=work.head != commit.id
            )
            async with self.store.write() as tx:
                if (current := await tx.find(card.id)) and current.state is State.QUEUED:
                    branch = Branch(True, work.base, head=head, summary=summary, files=files)
                    await tx.move(current, CardRestored, branch=branch, request=request)
            return True
        return False

    async def _on_the_stack(self, stack: Stack, theirs: str | None) -> dict[Name, Commit]:
        """The cards on the stack. A clone that has no stack yet takes over the remote's."""
        repository, tips = stack.base.repository, await stack.branch.tips()
        ours = tips.last or tips.branch
        if theirs and not ours:
            await stack.branch.replace(ours := theirs, None, expected=tips)
            await repository.set_ref(stack.branch.pushed, theirs)
        commits = await repository.commits_of(Work(await stack.base.tip(), ours)) if ours else []
        withdrawn = await self.store.fact_keys(Fact.WITHDRAWN)
        return by_name(commit for commit in commits if commit.identity not in withdrawn)

    async def _mark_done(self, card: Card, commit: Commit, on_stack: Conditions | None) -> None:
        checked = self.config.has_checks_for(card)
        async with self.store.write() as tx:
            if (current := await tx.find(card.id)) and on_stack:
                await on_stack.restore(tx, current, commit, checked=checked)
            elif current:
                landing = Landing(commit=commit.id, checked=checked, delivered=True)
                await tx.move(current, CardFoundLanded, landing=landing)

    async def _take_unfinished(self, card: Card, tip: str | None) -> None:
        repository = self.stacks.default.base.repository
        found = await repository.log("-1", "--grep=^Fleet-Unfinished: ", tip) if tip else []
        if not (tip and self._commit_of(card, by_name(found))):
            return
        branch = CardBranch(repository, card.id)
        await branch.become(tip)
        origin = (await branch.existing_work()).base
        async with self.store.write() as tx:
            if current := await tx.find(card.id):
                await tx.update(
                    current,
                    progress=replace(current.progress, claims=1),
                    branch=replace(current.branch, started=True, origin=origin),
                )
        await self.notices.post(f"Card {card.id} goes on from the work that the remote has for it.")

    def _commit_of(self, card: Card, commits: Mapping[Name, Commit]) -> Commit | None:
        subjects = card.spec.title, subject_of(card, self.config.commit)
        return next(filter(None, (commits.get(name_of(card.id, each)) for each in subjects)), None)


def _tips_at(theirs: Mapping[str, str], folder: str, name: str) -> list[str]:
    """The tips of the branches FOLDER/LOGIN/NAME, for any login."""
    start = f"{MIRRORED}/refs/heads/{folder}/"
    inside = {ref.removeprefix(start): tip for ref, tip in theirs.items() if ref.startswith(start)}
    return [tip for rest, tip in inside.items() if rest.partition("/")[2] == name]
