"""A card's branch: its checkpoints, and the commit that they are measured from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from board.cards import Card, Work
from fleet.git.batches import Draft
from fleet.git.changes import inverse, is_same_change, shared_part
from fleet.git.command import GitError
from fleet.git.repository import Merge, Repository

FOLDER = "fleet/cards"
BRANCHES = f"refs/heads/{FOLDER}"
FORKS = "refs/fleet/forks"
ARCHIVE = "refs/fleet/archive"

# A trailer on the branch records where its work begins, so a crash cannot separate the two.
BASE_TRAILER = re.compile(r"^Fleet-Base: (\w+)$", re.MULTILINE)
# That commit, less the changes that the card had made too before they were merged into its files.
_OWN_BASE_TRAILER = re.compile(r"^Fleet-Own-Base: (\w+)$", re.MULTILINE)


@dataclass(frozen=True)
class CardBranch:
    repository: Repository
    card_id: str
    # Set for the branch of one fork of a best-of-N card.
    fork: str | None = None

    @classmethod
    def of_fork(cls, repository: Repository, card: Card, number: int) -> Self:
        # The serial tells these forks from those of a removed card with the same id.
        return cls(repository, card.id, f"{card.serial}-{number}")

    @property
    def ref(self) -> str:
        return f"{FORKS}/{self.card_id}/{self.fork}" if self.fork else f"{BRANCHES}/{self.card_id}"

    @property
    def name(self) -> str:
        return self.ref.removeprefix("refs/heads/")

    async def work(self) -> Work | None:
        head = await self.repository.resolve(self.ref)
        return await self.work_at(head) if head else None

    async def work_at(self, head: str) -> Work:
        """The work as of one of the branch's commits."""
        if not (trailer := BASE_TRAILER.search(await self._last_mark(head))):
            raise GitError(
                f"The branch {self.name} was rewritten, and no longer says where its work begins.",
                f"Restore it from `git reflog {self.name}`, or rename it to start the card afresh.",
            )
        return Work(trailer[1], head)

    async def whole(self, work: Work) -> Work:
        """The work, with the changes that the card made and that then landed with another card.

        Those no longer count once the card has altered them or taken them out.
        """
        if not (trailer := _OWN_BASE_TRAILER.search(await self._last_mark(work.head))):
            return work
        whole = Work(trailer[1], work.head)
        return whole if await is_same_change(self.repository, whole, work) else work

    async def existing_work(self) -> Work:
        if work := await self.work():
            return work
        raise GitError(f"The branch {self.name} is gone.", "A retry starts the card's work afresh.")

    async def check_movable(self) -> None:
        if folder := await self.repository.checked_out_at(self.ref):
            raise GitError(
                f"{self.name} is checked out in {folder}, and moving it would disturb the files.",
                f"Switch to another branch there. `fleet open {self.card_id}` needs no checkout.",
            )

    def first_commit(self, work: Work, keeping: str | None = None) -> Draft:
        """`keeping` is a commit to keep in the branch's history, with none of its changes."""
        message = f"Start card {self.card_id}\n\nFleet-Base: {work.base}"
        parents = list(dict.fromkeys(filter(None, [work.head, keeping])))
        return Draft(f"{work.head}^{{tree}}", parents, message)

    async def start(self, work: Work, *, keeping: str | None = None) -> Work:
        """Start the branch with this work on it. An old branch of the same name is archived."""
        first, tree = self.first_commit(work, keeping), await self.repository.tree_of(work.head)
        head = await self.repository.commit(tree, first.parents, first.message)
        try:
            await self.repository.set_ref(self.ref, head, expected="")
        except GitError:
            await self.check_movable()
            await self.archive()
            await self.repository.set_ref(self.ref, head, expected="")
        return Work(work.base, head)

    async def catch_up(self, work: Work, tip: str, merge: Merge) -> Work:
        """Commit the merge of `tip` into the work, conflict markers and all."""
        message = f"Merge what has landed into card {self.card_id}\n\nFleet-Base: {tip}"
        if own_base := await self._without_shared(await self.whole(work), tip):
            message += f"\nFleet-Own-Base: {own_base}"
        head = await self.repository.commit(merge.tree, [work.head, own_base or tip], message)
        await self.repository.set_ref(self.ref, head, expected=work.head)
        return Work(tip, head)

    async def become(self, tip: str) -> None:
        """Move the branch to `tip`. Commits that it would lose are archived first."""
        head = await self.repository.resolve(self.ref)
        if head and not await self.repository.contains(tip, head):
            await self.repository.set_ref(self.archived(head), head)
        await self.repository.set_ref(self.ref, tip, expected=head or "")

    async def condense(self, work: Work, title: str, earlier: str | None) -> str:
        """Squash the work into one commit that is safe to push, without its checkpoints.

        The commit follows the `earlier` squash, if any, and names the card so that another clone
        can find it.
        """
        repository, tree = self.repository, await self.repository.tree_of(work.head)
        if earlier and await repository.tree_of(earlier) == tree:
            return earlier
        message = f"{title}\n\nFleet-Unfinished: {self.card_id}\nFleet-Base: {work.base}"
        whole = await repository.commit(tree, list(filter(None, [work.base, earlier])), message)
        head = await repository.commit(tree, [work.head, whole], "Note what was pushed")
        await repository.set_ref(self.ref, head, expected=work.head)
        return whole

    async def archive(self) -> None:
        await archive(self.repository, [self])

    def archived(self, head: str) -> str:
        return f"{ARCHIVE}/cards/{self.card_id}/{head[:12]}"

    async def _without_shared(self, work: Work, tip: str) -> str | None:
        """A commit on `tip` without the part of the work that has landed there, if any has."""
        repository = self.repository
        if not (shared := await shared_part(repository, work, Work(work.base, tip))):
            return None
        merge = await repository.apply(await inverse(repository, shared), tip, checked=True)
        message = f"Without what card {self.card_id} has changed too"
        return await repository.commit(merge.tree, [tip], message) if merge.clean else None

    async def _last_mark(self, head: str) -> str:
        """The latest message that says where the work begins. This process may have written it."""
        commit = head
        while made := self.repository.made.get(commit):
            commit, message = made
            if BASE_TRAILER.search(message):
                return message
        marks = await self.repository.log("-1", "--first-parent", "--grep=^Fleet-Base: ", head)
        return marks[0].message if marks else ""


async def archive(repository: Repository, branches: Sequence[CardBranch]) -> None:
    """Delete the branches, after saving each one's tip under an archive ref."""
    heads = await repository.objects.ids(branch.ref for branch in branches)
    if not (present := [(b, head) for b, head in zip(branches, heads, strict=True) if head]):
        return
    await repository.change_refs(*{f"update {b.archived(head)} {head}" for b, head in present})
    in_use = await repository.checkouts()
    await repository.change_refs(
        *(f"delete {b.ref} {head}" for b, head in present if b.ref not in in_use)
    )
