"""`fleet doctor`: tests each thing that a run depends on. It starts no configured program."""

import shutil
from collections.abc import AsyncIterator, Awaitable

from board.errors import FleetError
from fleet.api.doctor_models import diagnose_model
from fleet.api.findings import Finding, Level
from fleet.api.hook_checks import hook_report
from fleet.api.open_board import OpenBoard
from fleet.config.external import ExternalSettings
from fleet.config.roles import BUILD
from fleet.config.schema import Config
from fleet.formatting import count
from fleet.git.preflight import check_repository
from fleet.runner import lock
from fleet.runner.components import Components
from fleet.workspaces.factory import workspaces_for
from fleet.workspaces.machine import sandbox_for
from mcp_servers.sandbox.selection import how_to_get_bubblewrap

_Result = tuple[Level, str]
_CLUSTER_SECONDS = 30


async def diagnose(fleet: OpenBoard) -> AsyncIterator[Finding]:
    yield (board := await _finding("board", _board(fleet)))
    if board.level == "problem":
        return
    try:
        config = fleet.config()
    except FleetError as error:
        yield Finding("config", "problem", str(error))
        return
    yield await _finding("git", _git(fleet, config))
    yield await _finding("checks", _checks(config))
    if hooks := hook_report(fleet.project.checkout, config):
        yield Finding("hooks", "warning" if hooks.offers else "ok", "\n".join(hooks.lines))
    if config.cluster.address:
        yield await _finding("cluster", _cluster(fleet, config))
    else:
        yield await _finding("sandbox", _sandbox(fleet, config))
    for name in config.agents:
        if (external := config.external(name)) and not config.cluster.address:
            yield await _finding(f"agents.{name}", _agent(name, external))
    for tier, model in config.models.items():
        if config.external(BUILD) and not model.model_fields_set:
            continue  # it is not configured, and cards go to an external agent
        async for finding in diagnose_model(config, tier):
            yield finding


async def _finding(topic: str, trial: Awaitable[_Result]) -> Finding:
    try:
        return Finding(topic, *await trial)
    except FleetError as error:
        return Finding(topic, "problem", str(error))


async def _board(fleet: OpenBoard) -> _Result:
    await fleet.store.check()
    running = f", run by process {pid}" if (pid := lock.holder(fleet.project)) else ""
    cards = len(await fleet.store.ids())
    return "ok", f"{count(cards, 'card')}{running}; worktrees go in {fleet.project.make_home()}"


async def _git(fleet: OpenBoard, config: Config) -> _Result:
    async with Components.open(fleet.project, fleet.store, config) as parts:
        await parts.base.fetch()
        await check_repository(parts.project.repository, await parts.base.tip())
        await parts.stacks.default.branch.check_movable()
        return (
            "ok",
            f"{await parts.project.repository.git('version')}; the base is {parts.base.name}",
        )


async def _checks(config: Config) -> _Result:
    if config.merge_checks:
        return "ok", "; ".join(config.merge_checks)
    return "warning", "none, so a card without --verify lands unchecked. Try `fleet init`."


async def _agent(name: str, external: ExternalSettings) -> _Result:
    if not (program := shutil.which(external.argv[0])):
        raise external.missing(name)
    return "ok", f"{program}; its login is tried as a run starts"


async def _cluster(fleet: OpenBoard, config: Config) -> _Result:
    notices: list[str] = []

    async def notice(*texts: str) -> None:
        notices.extend(texts)

    impatient = config.cluster.model_copy(update={"patience": _CLUSTER_SECONDS})
    config = config.model_copy(update={"cluster": impatient})
    async with (
        Components.open(fleet.project, fleet.store, config) as parts,
        workspaces_for(fleet.project, config, parts.base, parts.redactor, notice) as cluster,
        cluster.open(await parts.base.tip()),
    ):
        return ("warning", "\n".join(notices)) if notices else ("ok", "a workspace opened on it")


async def _sandbox(fleet: OpenBoard, config: Config) -> _Result:
    sandbox = sandbox_for(fleet.project, config)
    if not sandbox.gaps:
        return "ok", sandbox.name
    advice = "" if config.permissions.sandbox == "off" else f"\n{how_to_get_bubblewrap()}"
    return "warning", f"{sandbox.name}: {sandbox.gaps}.{advice}"
