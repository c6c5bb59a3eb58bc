"""Turns a card's branch into the single commit that would land it."""

from dataclasses import dataclass

from board.cards import Card, Work
from fleet.attempt.review_rules import ReviewRules
from fleet.attempt.rework import Rework
from fleet.git.card_branch import CardBranch
from fleet.git.integration import landing_message
from fleet.git.patch import Patch
from fleet.git.repository import Merge
from fleet.project import Project
from fleet.user_worktree import UserWorktree


@dataclass(frozen=True, slots=True)
class Candidate:
    card: Card
    work: Work
    parent: str
    commit: str
    # For a conflict card: the cards whose work it brings along.
    carried: list[str]


@dataclass(frozen=True, slots=True)
class Conflicting:
    work: Work
    merge: Merge


@dataclass(frozen=True, slots=True)
class NeedsReview:
    """A person's own edits to the card broke a review rule."""

    reason: str
    head: str


@dataclass(frozen=True)
class Candidates:
    project: Project
    rules: ReviewRules

    async def build(
        self, card: Card, parent: str
    ) -> Candidate | Conflicting | NeedsReview | Rework:
        """Commit the card's work on `parent`, with any edits from `fleet open` included."""
        repository = self.project.repository
        branch = CardBranch(repository, card.id)
        work = await UserWorktree.of(self.project, card).take_into(
            branch, await branch.existing_work()
        )
        if work.head != card.branch.head and (problem := await self._vet_edits(card, work)):
            return problem
        merge = await repository.apply(work, parent)
        if not merge.clean:
            return Conflicting(work, merge)
        commits = await repository.commits_of(card.branch.carried) if card.branch.carried else []
        carried = [card_id for commit in commits for card_id in commit.cards]
        message = landing_message(card.spec.title, card.branch.summary, [card.id, *carried])
        commit = await repository.commit(merge.tree, [parent], message, public=True)
        return Candidate(card, work, parent, commit, carried)

    async def _vet_edits(self, card: Card, work: Work) -> NeedsReview | Rework | None:
        """The agent's work was vetted when it finished. This vets what a person changed since."""
        patch = await Patch.of(self.project.repository, work)
        if marked := patch.with_markers(card.conflict.paths):
            return Rework.markers(marked)
        if not card.branch.head:
            return None
        vetted = await Patch.of(self.project.repository, Work(work.base, card.branch.head))
        known = self.rules.concerns(vetted)
        new = [each for each in self.rules.concerns(patch) if each not in known]
        return NeedsReview(f"with your edits, {'; '.join(new)}", work.head) if new else None
