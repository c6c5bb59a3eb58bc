"""Running the board, and following the run."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from board.concurrency import alongside, uninterruptible
from board.errors import FleetError, InvalidInput
from board.events import Event, FlakesSeen, RunAborted, RunFinished
from board.graph import scope_of
from board.store import Store
from board.store.watching import listening
from fleet.api import links
from fleet.api.monitors import Monitors
from fleet.api.open_board import OpenBoard
from fleet.config import variables
from fleet.config.fields import parse_jobs
from fleet.config.schema import Config
from fleet.exit_codes import Exit
from fleet.reports.run_report import RunReport
from fleet.reports.spans import Log
from fleet.reports.timeline import Timeline
from fleet.runner import live_run
from fleet.runner.landing_parts import LandingParts
from fleet.runner.run import Runner
from fleet.runner.run import RunOptions as RunOptions
from fleet.test_results.cases import CheckResult
from fleet.views import CardView
from fleet.workspaces import SetupFailed
from mcp_servers.redaction import Redactor

# A plain function, or an async one.
Observer = Callable[[Event], object]


def adjusted(config: Config, jobs: int | str | None) -> Config:
    try:
        overrides = {} if jobs is None else {"jobs": parse_jobs(jobs)}
    except ValueError as error:
        raise InvalidInput(f"--jobs {jobs} is wrong: {error}.") from None
    return config.model_copy(update=overrides)


async def run(
    fleet: OpenBoard, config: Config, observer: Observer, options: RunOptions
) -> RunReport:
    """However it ends, the observer's last event is `run_finished`."""
    async with fleet.rebuilding_after(config):
        return await _run(fleet, config, observer, options)


async def _run(
    fleet: OpenBoard, config: Config, observer: Observer, options: RunOptions
) -> RunReport:
    store, redactor = fleet.store, Redactor(variables.secrets(config))
    options = replace(options, ids=await store.exact_ids(options.ids))

    with live_run.announced(fleet.project):
        before, since = await fleet.current_cards(), await store.last_event_id()
        monitors = Monitors(fleet, redactor)
        async with monitors, following(store, monitors.observe, observer):
            spent, beside = None, partial(_beside_the_run, watch=options.watch)
            try:
                await monitors.start(config)
                async with (
                    fleet.parts(config) as parts,
                    live_run.stoppable(fleet.project, store) as stop,
                ):
                    spent = await Runner(parts, options).run(beside)
            except BaseException as error:
                said = redactor.redact(str(error)) or None
                await uninterruptible(_finish(store, RunAborted(Exit.for_error(error), said)))
                raise
            cards = await views_of(fleet, options.ids)
            flaky = sorted(
                {test for e in await store.all_of(FlakesSeen, since) for test in e.tests}
            )
            is_remote = parts.base.remote is not None
            outcome = RunReport(before, cards, is_remote, spent, stop.expired(), flaky)
            await _finish(store, outcome.as_event())
        log = Log(await store.events(since, text=False), await store.cards())
        return replace(outcome, timeline=Timeline.of_last_run(log))


async def _beside_the_run(parts: LandingParts, *, watch: bool) -> None:
    async with alongside(*[_keep_in_sync(parts)] if watch else []):
        await links.keep_current(parts.project, parts.cards)


async def _keep_in_sync(parts: LandingParts) -> None:
    from fleet.delivery.pull_requests import watching  # only `--watch` needs to load it

    await watching.keep_in_sync(parts)


@asynccontextmanager
async def following(store: Store, *observers: Observer) -> AsyncIterator[None]:
    """Show the observers every event from now until the block has ended."""
    seen, ended = await store.last_event_id(), False

    async def catch_up() -> None:
        nonlocal seen
        for event in await store.events(after=seen):
            seen = event.id
            for observer in observers:
                if inspect.isawaitable(answer := observer(event)):
                    await answer

    async def follow() -> None:
        with listening(store) as changed:
            while not ended:
                changed.clear()
                await catch_up()
                await changed.wait()
        await catch_up()

    task = asyncio.create_task(follow())
    try:
        yield
    finally:
        ended = True
        store.wake_listeners()
        await uninterruptible(task)


async def check_commit(fleet: OpenBoard, config: Config, name: str, command: str) -> CheckResult:
    """Run a command in a sandboxed checkout of the commit, after `setup`."""
    if not (commit := await fleet.project.repository.resolve(name)):
        raise InvalidInput(
            f"There is no commit {name[:80]!r}.", "Git keeps that of a finding for two weeks."
        )
    async with fleet.parts(config) as parts, parts.workspaces.open(commit) as workspace:
        if failure := await parts.checks.runs.set_up(workspace):
            raise SetupFailed(failure)
        result = await workspace.check(command)
        return replace(result, output=parts.redactor.redact(result.output))


async def views_of(fleet: OpenBoard, ids: Sequence[str]) -> dict[str, CardView]:
    cards = await fleet.store.cards()
    scope = scope_of(cards, ids)
    return {
        card_id: view for card_id, view in (await fleet.views_of(cards)).items() if card_id in scope
    }


async def _finish(store: Store, event: RunFinished) -> None:
    with suppress(FleetError):  # on a full disk, the error that ended the run says it all
        await store.record(event)
