"""Turns a finished card's branch into the change that would land it."""

import secrets
from dataclasses import dataclass, replace

from board.cards import Card, Work
from board.evidence import Finding, Severity
from board.store import Store
from fleet.gates.rework import Rework
from fleet.gates.shape import shape_of
from fleet.gates.user_edits import take_user_edits
from fleet.gates.verification import Verifier
from fleet.git.card_branch import CardBranch
from fleet.git.changes import is_same_change
from fleet.merge.build import Change
from fleet.merge.message import MessageRefused, Messages
from fleet.merge.reverts import fitted
from fleet.merge.reworked import flag_if_reworked
from fleet.project import Project

_EDITED = Finding("edited", "a person has edited it since it was graded", Severity.NOTE)


@dataclass(frozen=True, slots=True)
class NeedsReview:
    """Something has come up since the agent finished that only a person can decide."""

    reason: str
    head: str


@dataclass(frozen=True)
class Candidates:
    project: Project
    store: Store
    verifier: Verifier
    messages: Messages

    async def change_for(
        self, card: Card, tip: str, reverted: Card | None
    ) -> Change | NeedsReview | Rework:
        """The card's work, with any edits from `fleet open` included. It is to land on `tip`.

        `reverted` is the card that it reverts, if any.
        """
        card = await flag_if_reworked(self.store, self.project.repository, card)
        branch = CardBranch(self.project.repository, card.id)
        work = await take_user_edits(self.project, self.store, card, await branch.existing_work())
        if work.head != card.branch.head:
            if isinstance(ruling := await self.verifier.verify_edits(card, work), Rework):
                return ruling
            card = await self._note_edits(card, work, ruling.flag_texts)
            if ruling.reason:
                return NeedsReview(f"with your edits, {ruling.reason}", work.head)
            # A card that needs an approval for its delivery may land, and loses the one it had.
            is_bound = card.reviewed.approved and not card.landing.needs_approval
            if is_bound and not await self.is_approved(card, work):
                return NeedsReview("you have edited it since you approved it", work.head)
        elif reverted:
            work = await self._fit_revert(card, work, reverted, tip)
        # Each landing has an identity of its own. An earlier version of the card may yet reach the
        # base, from an old pull request, and must not pass for this one.
        identity = secrets.token_hex(16)
        try:
            message = await self.messages.write(card, identity, reverted)
        except MessageRefused as refusal:
            fix = (
                "Change its title with `fleet edit`, or commit.subject in fleet.toml, then approve"
            )
            return NeedsReview(
                f"the commit-msg hook refused its message. {fix}:\n{refusal}", work.head
            )
        return Change(await branch.whole(work), message, identity, card)

    async def is_approved(self, card: Card, work: Work) -> bool:
        """Whether the work is just the change that a person approved."""
        repository, approved = self.project.repository, card.reviewed.approved
        if not (approved and await repository.resolve(approved.head)):
            return False
        return await is_same_change(repository, approved, work)

    async def _fit_revert(self, card: Card, work: Work, reverted: Card, tip: str) -> Work:
        repository = self.project.repository
        cards, checked = (
            await self.store.cards(),
            self.verifier.config.has_checks_for(card),
        )
        if not (merge := await fitted(repository, work, reverted, cards, tip, checked)):
            return work
        async with self.store.write() as tx:
            if (current := await tx.find(card.id)) and current.dispatch == card.dispatch:
                work = await CardBranch(repository, card.id).catch_up(work, tip, merge)
                await tx.update(current, branch=replace(current.branch, head=work.head))
        return work

    async def _note_edits(self, card: Card, work: Work, flags: tuple[str, ...]) -> Card:
        if (evidence := card.branch.evidence) and _EDITED not in evidence.findings:
            evidence = replace(evidence, findings=(*evidence.findings, _EDITED), remaining=None)
        if evidence:
            evidence = replace(evidence, shape=await shape_of(self.project.repository, card, work))
        flags = tuple(dict.fromkeys([*card.branch.flags, *flags]))
        async with self.store.write() as tx:
            if (current := await tx.find(card.id)) and current.dispatch == card.dispatch:
                await tx.update(
                    current, branch=replace(current.branch, flags=flags, evidence=evidence)
                )
        return replace(card, branch=replace(card.branch, flags=flags, evidence=evidence))
