"""Checks trees: in a card's worktree for its agent, and in a clean checkout before landing.

No tree is checked twice, or by two runs at once.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import TypeVar

from board.cards import Card
from board.errors import Outage
from board.events import CheckedTree
from board.store import Store
from board.store.facts import Fact
from fleet.config.schema import Config
from fleet.gates.check_runs import CheckRuns, Results, is_small_part
from fleet.gates.result_cache import ResultCache
from fleet.gates.turns import Turns
from fleet.git.bounded_dict import BoundedDict
from fleet.git.repository import Repository
from fleet.test_results.cases import CheckResult
from fleet.workspaces import Failure, Workspace, Workspaces, in_clean_checkout

# A tree, and the first of the commands that run on it.
RunKey = tuple[str, str]
_Result = TypeVar("_Result")


class Outlook(Enum):
    """What is known of a tree's checks, without waiting for them."""

    UNKNOWN = auto()
    RUNNING = auto()
    # It has failed once. It may still be running, to see whether that was a flake.
    FAILING = auto()
    PASSED = auto()


@dataclass(frozen=True)
class Checks:
    config: Config
    store: Store
    repository: Repository
    workspaces: Workspaces
    cache: ResultCache
    runs: CheckRuns
    turns: Turns
    # Clear while agents work beside the check of the tree that they started from.
    start_passed: asyncio.Event = field(default_factory=asyncio.Event)
    # What runs ahead have found, until someone asks or drops them. Passes are stored on disk.
    _failures: dict[RunKey, Failure] = field(default_factory=dict)
    # By tree, and then by command and whether the failure is confirmed.
    _failed_results: dict[str, dict[tuple[str, bool], CheckResult]] = field(default_factory=dict)
    # By tree, the tracked files that `setup` changes there.
    _mended: BoundedDict[list[str]] = field(default_factory=BoundedDict)
    _failing: set[RunKey] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.start_passed.set()

    async def in_worktree(
        self, workspace: Workspace, card: Card, fork: int | None
    ) -> Failure | Results:
        if not (commands := self.config.worktree_checks_for(card)):
            return {}
        async with self.turns.turn():
            with self.turns.timed():
                return await self.runs.until_one_fails(
                    workspace, commands, [card], "worktree", fork
                )

    async def first_failure(
        self,
        commit: str,
        commands: Sequence[str],
        cards: Sequence[Card] = (),
        kind: CheckedTree = "base",
    ) -> Failure | None:
        """Check the commit's tree in a clean checkout, unless that tree has already passed."""
        if not (self.config.setup or commands):
            return None
        tree, _ = key = await self.key(commit, commands)
        failure: Failure | None = None

        async def is_known() -> bool:
            nonlocal failure
            if (early := self._failures.pop(key, None)) and early.command in commands:
                failure = early
            return bool(failure) or await self._has_passed(tree, commands)

        async def check(workspace: Workspace) -> None:
            nonlocal failure
            failure = await self._check(workspace, key, commands, cards, kind)
            if failure and self.turns.is_own(key):
                self._failures[key] = failure

        await self._once(key, is_known, commit, check)
        return failure

    async def check_ahead(
        self, commit: str, commands: Sequence[str], cards: Sequence[Card]
    ) -> None:
        """Begin what `first_failure` would do, if a slot is free."""

        async def check() -> None:
            try:
                await self.first_failure(commit, commands, cards)
            except Exception:
                self._failing.add(key)  # so that it is not begun again and again
                raise

        key = await self.key(commit, commands)
        if await self.outlook(commit, commands) is Outlook.UNKNOWN:
            self.turns.run_ahead(key, check)

    async def outlook(self, commit: str, commands: Sequence[str]) -> Outlook:
        tree, _ = key = await self.key(commit, commands)
        is_running = self.turns.is_running(key)  # first, since it may end while the board is read
        if await self._has_passed(tree, commands):
            return Outlook.PASSED
        if key in self._failing:
            return Outlook.FAILING
        return Outlook.RUNNING if is_running else Outlook.UNKNOWN

    async def results(
        self,
        commit: str,
        commands: Sequence[str],
        usual_seconds: Mapping[str, float],
        beside: Workspace | None = None,
        *,
        confirm: bool = False,
    ) -> Results:
        """Run every command in a clean checkout, for no card's log. Raises `SetupFailed`.

        With `confirm`, a failure counts only if a second run shows it too.
        """
        tree, known = await self.repository.tree_of(commit), dict[str, CheckResult]()

        def unknown() -> list[str]:
            for each in commands:
                early = self._failed_results.get(tree, {}).pop((each, confirm), None)
                if found := known.get(each) or early or self.cache.get(tree, each):
                    known[each] = found
            return [each for each in commands if each not in known]

        async def is_known() -> bool:
            return not unknown()

        async def run_all(workspace: Workspace) -> None:
            async for each, result in self.runs.each(workspace, unknown(), usual_seconds, confirm):
                known[each] = result
                self.cache.put(tree, each, result)

        if missing := unknown():
            await self._once((tree, missing[0]), is_known, commit, run_all, beside)
        return {command: known[command] for command in commands}

    async def results_ahead(
        self, commit: str, commands: Sequence[str], *, confirm: bool = False
    ) -> RunKey | None:
        """Begin what `results` would do, if a slot is free.

        It opens a workspace of its own, since the card's can do only one thing at a time.
        """
        tree = await self.repository.tree_of(commit)
        if not (unknown := [each for each in commands if not self.cache.get(tree, each)]):
            return None

        async def run() -> None:
            usual = dict.fromkeys(commands, self.turns.slow_seconds)
            found = await self.results(commit, commands, usual, confirm=confirm)
            for each, result in found.items():
                if result.exit_code:  # its time limit was a guess, so running out says nothing
                    self._failed_results.setdefault(tree, {})[each, confirm] = result

        key = tree, unknown[0]
        return key if self.turns.run_ahead(key, run) else None

    async def drop_ahead(self, keys: Collection[RunKey], *, even_if_awaited: bool) -> None:
        """Stop these runs, and forget their failures, whose cause may be gone by the next time."""
        await self.turns.stop_ahead(keys, even_if_awaited=even_if_awaited)
        for key in keys:
            self._failed_results.pop(key[0], None)
            self._failures.pop(key, None)
            self._failing.discard(key)

    async def fails_again(self, commit: str, failure: Failure) -> bool | None:
        """Whether the tests that failed also fail on this commit. None if asking saves no time."""
        if not (isinstance(failed := failure.result, CheckResult) and is_small_part(failed)):
            return None
        return await self._in_turn(
            commit, partial(self.runs.fails_again, command=failure.command, failed=failed)
        )

    async def mended_by_setup(self, commit: str) -> list[str]:
        """The tracked files that `setup` changes in a clean checkout of the commit."""

        async def set_up(workspace: Workspace) -> None:
            await self.runs.set_up(workspace)
            self._mended[tree] = await workspace.changed_files()

        if not self.config.setup:
            return []
        if (tree := await self.repository.tree_of(commit)) not in self._mended:
            await self._in_turn(commit, set_up)
        return self._mended[tree]

    async def rule_out_outage(self, commit: str) -> None:
        """Raise `Outage` if `setup` now fails on a tree where it passed before."""
        has_passed = await self.store.get_fact(Fact.VERDICT, await self.repository.tree_of(commit))
        if has_passed and (failure := await self._in_turn(commit, self.runs.set_up)):
            raise Outage(
                f"{failure.headline}, where it passed before.\n{failure.result.output}",
                "No card has failed for it. Once it works, go on with `fleet run`.",
            )

    async def key(self, commit: str, commands: Sequence[str]) -> RunKey:
        return await self.repository.tree_of(commit), next(iter(commands), "")

    async def _in_turn(
        self, commit: str, run: Callable[[Workspace], Awaitable[_Result]]
    ) -> _Result:
        """Run in a clean checkout, once a slot is free."""

        async def with_a_slot(workspace: Workspace) -> _Result:
            async with self.turns.turn():
                return await run(workspace)

        return await in_clean_checkout(self.workspaces, commit, with_a_slot)

    async def _once(
        self,
        key: RunKey,
        is_known: Callable[[], Awaitable[bool]],
        commit: str,
        run: Callable[[Workspace], Awaitable[None]],
        beside: Workspace | None = None,
    ) -> None:
        """Run in a clean checkout, unless the answer is known once that key's run has ended."""

        async def unless_known(workspace: Workspace) -> None:
            async with self.turns.alone(key):
                if not await is_known():
                    async with self.turns.turn():
                        await run(workspace)

        async with self.turns.alone(key):
            if await is_known():
                return None
            if beside:
                async with self.turns.turn(), beside.beside(commit) as workspace:
                    return await run(workspace)
        # The workspace is opened first, since the cards that wait for this run may hold them all.
        return await in_clean_checkout(self.workspaces, commit, unless_known)

    async def _check(
        self,
        workspace: Workspace,
        key: RunKey,
        commands: Sequence[str],
        cards: Sequence[Card],
        kind: CheckedTree,
    ) -> Failure | None:
        if failure := await self.runs.set_up(workspace):
            self._mark_failing(key)
            return failure
        tree, kind = key[0], "merged" if cards else kind
        if self.config.setup:
            self._mended[tree] = await workspace.changed_files()
        with self.turns.timed():
            results = await self.runs.until_one_fails(
                workspace, commands, cards, kind, on_failure=partial(self._mark_failing, key)
            )
        if isinstance(results, Failure):
            return results
        for command, result in results.items():
            self.cache.put(tree, command, result)
        async with self.store.write() as tx:
            passed = await tx.get_fact(Fact.VERDICT, tree) or []
            await tx.set_fact(Fact.VERDICT, tree, [*passed, [self.config.setup, *commands]])
        return None

    def _mark_failing(self, key: RunKey) -> None:
        self._failing.add(key)
        self.turns.changed()

    async def _has_passed(self, tree: str, commands: Sequence[str]) -> bool:
        """Each command may rely on those before it, but none on the own check of another card."""
        required = self.config.merge_checks
        for setup, *passed in await self.store.get_fact(Fact.VERDICT, tree) or []:
            needed = [each for each in passed if each in required or each in commands]
            if setup == self.config.setup and needed[: len(commands)] == list(commands):
                return True
        return False
