"""`build`: puts changes on a commit, one commit each, and checks the result.

Landing a batch, following the base, taking a card back and delivering some cards are all this.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from board.cards import Card, Work
from board.store import Store
from fleet.config.schema import Config
from fleet.gates.checks import Checks
from fleet.gates.lock_files import LockFiles
from fleet.gates.stale_files import stale_files
from fleet.git.bounded_dict import BoundedDict
from fleet.git.name_clashes import with_clashes
from fleet.git.own_work import keep, kept_as, own_work
from fleet.git.repository import Commit, Merge, Repository
from fleet.merge.reverts import spared
from fleet.workspaces import Failure

# Among fewer changes, confirming a guess takes as many whole runs as a bisection.
_WORTH_GUESSING = 5


@dataclass(frozen=True, slots=True)
class Change:
    """What becomes one commit."""

    # For a change on the stack, this is its commit. A card is replayed from its own work.
    work: Work
    message: str
    identity: str
    # None for a commit that a person made.
    card: Card | None
    # Its present commit, if it is on the stack already.
    commit: Commit | None = None


@dataclass(frozen=True, slots=True)
class Placed:
    change: Change
    parent: str
    commit: str


@dataclass(frozen=True, slots=True)
class Conflicts:
    change: Change
    onto: str
    merge: Merge


@dataclass(frozen=True, slots=True)
class PartlyThere:
    """Some of the change's files already are as it wants them, and others are not."""

    change: Change


@dataclass(frozen=True, slots=True)
class FailsCheck:
    change: Change
    onto: str
    failure: Failure


Rejection = Conflicts | PartlyThere | FailsCheck


@dataclass(frozen=True, slots=True)
class Build:
    onto: str
    placed: Sequence[Placed]
    # The changes that do not apply. Their descendants are in neither list.
    rejected: Sequence[Conflicts | PartlyThere] = ()
    # The first change with which the checks fail. Nothing after it is placed.
    failed: FailsCheck | None = None

    @property
    def tip(self) -> str:
        return self.placed[-1].commit if self.placed else self.onto

    @property
    def first_rejection(self) -> Rejection | None:
        return self.failed or next(iter(self.rejected), None)


@dataclass(frozen=True)
class Builder:
    config: Config
    repository: Repository
    store: Store
    checks: Checks
    locks: LockFiles
    # So that building again without one change repeats no git work for those before it.
    _replayed: BoundedDict[Placed | Conflicts | PartlyThere | None] = field(
        default_factory=BoundedDict
    )

    async def build(
        self, onto: str, changes: Sequence[Change], previous: str | None = None
    ) -> Build:
        """Place the changes, and keep the longest run of them that passes the checks.

        If the top fails, a bisection finds the first bad change. `previous` is the tip of the stack
        that is being rebuilt, if one is. A card's own check that fails there too no longer counts.
        """
        build = await self.place(onto, changes)
        placed, failure = build.placed, None
        # The first `good` changes pass together, and the first `bad` fail together.
        good, bad, size = 0, len(placed) + 1, len(placed)
        likely: Sequence[int] = ()
        while size > good:
            if found := await self._check(placed[:size], good, previous):
                likely = likely if failure else await self._around_the_culprit(placed, found)
                bad, failure = size, found
            else:
                good = size
            size = next((each for each in likely if good < each < bad), (good + bad) // 2)
        if not failure:
            return build
        if failure.command in self.config.setup:
            await self.checks.rule_out_outage(previous or placed[good].parent)
        culprit = FailsCheck(placed[good].change, placed[good].parent, failure)
        return Build(onto, placed[:good], build.rejected, culprit)

    async def place(self, onto: str, changes: Sequence[Change]) -> Build:
        """Make the commits, with no check. A change that does not apply is left out."""
        placed: list[Placed] = []
        rejected: list[Conflicts | PartlyThere] = []
        left_out: set[str] = set()
        reverted = await self.store.reverted()
        for change in changes:
            card, result = change.card, None
            if not (card and left_out.intersection(card.spec.after)):
                top = placed[-1].commit if placed else onto
                result = await self._place_once(change, top, card and reverted.get(card.id))
            if isinstance(result, Placed):
                placed.append(result)
                continue
            rejected += [result] if result else []
            left_out |= {card.id} if card else set()
        return Build(onto, placed, rejected)

    async def preview(self, onto: str, changes: Sequence[Change]) -> Build:
        """As `place`, but no lock file is made again, so nothing is run."""
        locks = replace(self.locks, is_preview=True)
        return await replace(self, locks=locks, _replayed=BoundedDict()).place(onto, changes)

    async def _place_once(
        self, change: Change, onto: str, reverts: Card | None
    ) -> Placed | Conflicts | PartlyThere | None:
        key = f"{change.identity} {change.work.head} {onto}"
        if key not in self._replayed:
            self._replayed[key] = await self._place(change, onto, reverts)
        result = self._replayed[key]
        return result and replace(result, change=change)

    async def _place(
        self, change: Change, onto: str, reverts: Card | None
    ) -> Placed | Conflicts | PartlyThere | None:
        """Returns None for a person's commit that would now be empty."""
        repository, old = self.repository, change.commit
        if old and old.parent == onto:
            return Placed(change, onto, old.id)
        checked = self.config.has_checks_for(change.card)
        work = await self._to_replay(change)
        merge = await repository.apply(work, onto, checked=checked)
        merge = await self.locks.remade(work, onto, merge)
        merge = await with_clashes(repository, work, onto, merge)
        if not merge.clean:
            return Conflicts(change, onto, merge)
        if reverts:
            merge = await spared(repository, merge, reverts, await self.store.cards(), onto)
        if old:
            remaining = await repository.files(Work(onto, merge.tree))
            if not remaining and not change.card:
                return None
            if change.card and remaining and await self._is_partly_merged(old, onto, remaining):
                return PartlyThere(change)
        author = old.author if old else None
        commit = await repository.commit(
            merge.tree, [onto], change.message, author=author, public=True
        )
        return Placed(change, onto, commit)

    async def _to_replay(self, change: Change) -> Work:
        if not (change.card and change.commit):
            return change.work
        if work := await kept_as(self.repository, change.identity):
            return work
        # It did not land here. Its work is kept now, since the new commit may have less of it.
        work = await own_work(self.repository, change.card) or change.work
        await keep(self.repository, {change.identity: work})
        return work

    async def _is_partly_merged(self, old: Commit, onto: str, remaining: Sequence[str]) -> bool:
        """Whether a person, and not another card, has made some of the commit's changes."""
        repository, files = self.repository, await self.repository.files(old.work)
        if len(remaining) >= len(files):
            return False
        theirs = [c for c in await repository.log(onto, f"^{old.parent}") if not c.cards]
        there = set(files).difference(remaining)
        return any(there & paths for paths in (await repository.files_of(theirs)).values())

    async def _around_the_culprit(self, placed: Sequence[Placed], failure: Failure) -> list[int]:
        """The sizes to try first, by a bisection with only the tests that failed.

        A test may fail alone and pass among the others, so this is only a guess.
        """
        good, bad = 0, len(placed)
        if bad < _WORTH_GUESSING:
            return []
        while (size := (good + bad) // 2) > good:
            if (fails := await self.checks.fails_again(placed[size - 1].commit, failure)) is None:
                return []
            good, bad = (good, size) if fails else (size, bad)
        return [good, bad]

    async def _check(
        self, placed: Sequence[Placed], passed: int, previous: str | None
    ) -> Failure | None:
        """Check the top commit. The first `passed` changes are known to be good."""
        cards = [each.change.card for each in placed if each.change.card]
        commands, required = self.config.merge_checks_for(cards), self.config.merge_checks
        # A rebuild's checks stay out of the cards' logs, which would grow with every rebuild.
        logged_for = [] if previous else cards[passed:]
        while failure := await self.checks.first_failure(placed[-1].commit, commands, logged_for):
            is_own = failure.command in commands and failure.command not in required
            if not (
                previous and is_own and await self.checks.first_failure(previous, [failure.command])
            ):
                return failure
            commands.remove(failure.command)
        return await stale_files(self.checks, Work(placed[0].parent, placed[-1].commit))
