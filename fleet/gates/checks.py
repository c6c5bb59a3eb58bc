"""Runs checks: in a card's worktree for its agent, and in a clean checkout before landing."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import msgspec

from board.cards import Card
from board.concurrency import in_background
from board.errors import Outage
from board.events import CheckedTree, CheckFinished, CheckStarted
from board.store import Store
from board.store.facts import Fact
from fleet.config.schema import Config
from fleet.formatting import duration, listed, one_line
from fleet.git.repository import Repository
from fleet.notices import Notices
from fleet.workspaces import Failure, Workspace, Workspaces, in_clean_checkout
from mcp_servers.hub.output_store import OutputStore
from mcp_servers.redaction import Redactor
from mcp_servers.sandbox.launcher import Completed

LOGGED_CHARS = 20_000
SLOW_SECONDS = 30.0
_NAMED_IN_A_BATCH = 16

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Checks:
    config: Config
    store: Store
    repository: Repository
    redactor: Redactor
    outputs: OutputStore
    workspaces: Workspaces

    @cached_property
    def _turns(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(self.config.checks_at_once)

    async def wait_in_line(self) -> None:
        """Return once all the checks that are now waiting for a turn have started."""
        async with self._turns:
            pass

    async def in_worktree(
        self, workspace: Workspace, card: Card, fork: int | None
    ) -> Failure | None:
        if not (commands := self.config.worktree_checks_for(card)):
            return None
        async with self._turns:
            return await self._run(workspace, commands, [card], "worktree", fork)

    async def first_failure(
        self, commit: str, commands: Sequence[str], cards: Sequence[Card] = ()
    ) -> Failure | None:
        """Check the commit's tree in a clean checkout, unless that tree has already passed."""
        steps = [self.config.setup, *commands]
        if not any(steps):
            return None
        tree = await self.repository.tree_of(commit)
        passed = await self.store.get_fact(Fact.VERDICT, tree) or []
        if any(earlier[: len(steps)] == steps for earlier in passed):
            return None
        if failure := await self._from_scratch(commit, commands, cards):
            return failure
        async with self.store.write() as tx:
            await tx.set_fact(Fact.VERDICT, tree, [*passed, steps])
        return None

    async def rule_out_outage(self, commit: str) -> None:
        """Raise `Outage` if `setup` now fails on a tree where it passed before."""
        has_passed = await self.store.get_fact(Fact.VERDICT, await self.repository.tree_of(commit))
        if has_passed and (failure := await self._from_scratch(commit, [], [])):
            raise Outage(
                f"{failure.headline}, where it passed before.\n{failure.result.output}",
                "No card has failed for it. Once it works, go on with `fleet run`.",
            )

    async def set_up(
        self, workspace: Workspace, *, commit_manifests: bool = False
    ) -> Failure | None:
        setting_up = workspace.set_up(commit_manifests=commit_manifests)
        failure = await self._with_progress("setup", workspace, setting_up)
        return failure and replace(failure, result=self._loggable(failure.result))

    async def _with_progress(
        self, name: str, workspace: Workspace, work: Awaitable[_Result]
    ) -> _Result:
        """While the work is slow, post its time and last line, at ever longer intervals."""

        async def report() -> None:
            began, notices = time.monotonic(), Notices(self.store, self.redactor)
            for doublings in itertools.count():
                await asyncio.sleep(began + SLOW_SECONDS * 2**doublings - time.monotonic())
                output = self.redactor.redact(await workspace.running_output())
                line = one_line((output.splitlines() or [""])[-1])
                said = f"Its last line: {line}" if line else "It has printed nothing."
                await notices.post(
                    f"{name} has run for {duration(time.monotonic() - began)}. {said}"
                )

        async with in_background(report()):
            return await work

    def _loggable(self, result: Completed) -> Completed:
        return replace(
            result, output=self.outputs.fit(self.redactor.redact(result.output), LOGGED_CHARS)
        )

    async def _from_scratch(
        self, commit: str, commands: Sequence[str], cards: Sequence[Card]
    ) -> Failure | None:
        async def check(workspace: Workspace) -> Failure | None:
            # The workspace is opened first, since cards that wait for a turn may hold them all.
            async with self._turns:
                if failure := await self.set_up(workspace):
                    return failure
                return await self._run(workspace, commands, cards, "merged" if cards else "base")

        return await in_clean_checkout(self.workspaces, commit, check)

    async def _run(
        self,
        workspace: Workspace,
        commands: Sequence[str],
        cards: Sequence[Card],
        tree: CheckedTree,
        fork: int | None = None,
    ) -> Failure | None:
        for command in commands:
            # A card's own check is in that card's log alone, or the log would grow as n squared.
            is_shared = command in self.config.merge_checks
            owners = [card.id for card in cards if is_shared or command in card.spec.verify]
            batch, size = (owners[:_NAMED_IN_A_BATCH], len(owners)) if len(owners) > 1 else ([], 0)
            await self._log(CheckStarted(command, tree, batch, size, fork=fork), owners)
            began = time.monotonic()
            name = f"`{command}`" + (f" for {listed(owners, 3)}" if owners else "")
            checking = self._with_progress(name, workspace, workspace.check(command))
            result = self._loggable(await checking)
            finished = CheckFinished(
                command,
                tree,
                passed=result.ok,
                exit_code=result.exit_code,
                seconds=round(time.monotonic() - began, 3),
                output=result.output,
                batch=batch,
                batch_size=size,
                fork=fork,
            )
            await self._log(finished, owners)
            if not result.ok:
                return Failure(command, result)
        return None

    async def _log(self, event: CheckStarted | CheckFinished, owners: Sequence[str]) -> None:
        """Put the event in each owner's log. The output of a pass is stored only once."""
        async with self.store.write() as tx:
            await tx.record(msgspec.structs.replace(event, card=owners[0] if owners else None))
            if isinstance(event, CheckFinished) and event.passed and event.output and owners:
                event = msgspec.structs.replace(event, output=f"See the log of card {owners[0]}.")
            for card in owners[1:]:
                await tx.record(msgspec.structs.replace(event, card=card))
