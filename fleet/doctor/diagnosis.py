"""`fleet doctor`: tries each thing that a run depends on, in the way that a run would."""

import shutil
from collections.abc import AsyncIterator, Awaitable

from board.errors import FleetError
from board.events import Notice
from board.store.failures import DiskFull
from fleet.api.open_board import OpenBoard
from fleet.api.running import Observer, following
from fleet.config.external import ExternalSettings
from fleet.config.roles import BUILD
from fleet.config.schema import Config
from fleet.doctor import Diagnosis, Level
from fleet.doctor.forge import diagnose_forge
from fleet.doctor.hook_checks import hook_report
from fleet.doctor.models import diagnose_model
from fleet.doctor.monitoring import diagnose_monitoring
from fleet.doctor.rules import rules_report
from fleet.formatting import count
from fleet.git.preflight import check_repository
from fleet.runner import lock
from fleet.runner.agent_parts import AgentParts
from fleet.runner.landing_parts import LandingParts
from fleet.runner.run import failing_start
from fleet.runner.scope import Scope
from fleet.workspaces.sandboxing import limits_of, sandbox_for
from mcp_servers.sandbox.selection import how_to_get_bubblewrap

_Result = tuple[Level, str]
_CLUSTER_SECONDS = 30


async def diagnose(
    fleet: OpenBoard, observer: Observer, *, notify: bool = False
) -> AsyncIterator[Diagnosis]:
    """The observer gets the events of the checks, while they run. `notify` sends a test."""
    yield (board := await _finding("board", _board(fleet)))
    if board.level == "problem":
        return
    try:
        config = fleet.config()
        async for finding in diagnose_monitoring(config.notify, send=notify):
            yield finding
        impatient = config.cluster.model_copy(update={"patience": _CLUSTER_SECONDS})
        config = config.model_copy(update={"cluster": impatient})
        async with fleet.parts(config) as parts:
            async for finding in _diagnose(parts, observer):
                yield finding
    except DiskFull:
        raise
    except FleetError as error:
        yield Diagnosis("config", "problem", str(error))


async def _diagnose(parts: LandingParts, observer: Observer) -> AsyncIterator[Diagnosis]:
    """Try each thing in turn, and skip those that an earlier problem rules out."""
    levels: list[Level] = []
    async for finding in _repository(parts):
        levels.append(finding.level)
        yield finding
    if "problem" not in levels:
        async with following(parts.store, observer):
            checks = await _finding("checks", _checks(parts))
        yield checks
    async for finding in _agents_and_models(parts.config):
        levels.append(finding.level)
        yield finding
    if "problem" not in levels:
        yield await _finding("tools", _tools(parts))
    async for finding in diagnose_forge(parts):
        yield finding


async def _repository(parts: LandingParts) -> AsyncIterator[Diagnosis]:
    config = parts.config
    yield (git := await _finding("git", _git(parts)))
    if hooks := hook_report(parts.project.checkout, config):
        yield Diagnosis("hooks", "warning" if hooks.offers else "ok", "\n".join(hooks.lines))
    if not config.cluster.address:
        yield (sandbox := await _finding("sandbox", _sandbox(parts)))
        yield Diagnosis("limits", "ok", limits_of(config).describe())
        if sandbox.level == "problem":
            return
    if git.level != "problem":
        yield await _finding("rules", rules_report(parts.project.repository.git))
        yield await _finding("cluster" if config.cluster.address else "worktree", _workspace(parts))


async def _agents_and_models(config: Config) -> AsyncIterator[Diagnosis]:
    for name in config.agents:
        if (external := config.external(name)) and not config.cluster.address:
            yield await _finding(f"agents.{name}", _agent(name, external))
    for tier, model in config.models.items():
        if config.external(BUILD) and not model.model_fields_set:
            continue  # it is not configured, and cards go to an external agent
        async for finding in diagnose_model(config, tier):
            yield finding


async def _finding(topic: str, trial: Awaitable[_Result]) -> Diagnosis:
    try:
        return Diagnosis(topic, *await trial)
    except DiskFull:
        raise
    except FleetError as error:
        return Diagnosis(topic, "problem", str(error))


async def _board(fleet: OpenBoard) -> _Result:
    await fleet.store.check()
    running = f", run by process {pid}" if (pid := lock.holder(fleet.project)) else ""
    cards = len(await fleet.store.ids())
    return "ok", f"{count(cards, 'card')}{running}; worktrees go in {fleet.project.make_home()}"


async def _git(parts: LandingParts) -> _Result:
    repository = parts.project.repository
    await parts.base.fetch()
    await check_repository(repository, await parts.base.tip())
    await parts.stacks.default.branch.check_movable()
    return "ok", f"{await repository.git('version')}; the base is {parts.base.name}"


async def _sandbox(parts: LandingParts) -> _Result:
    sandbox = sandbox_for(parts.project, parts.config)
    if not sandbox.gaps:
        return "ok", sandbox.name
    advice = "" if parts.config.permissions.sandbox == "off" else f"\n{how_to_get_bubblewrap()}"
    return "warning", f"{sandbox.name}: {sandbox.gaps}.{advice}"


async def _workspace(parts: LandingParts) -> _Result:
    before = await parts.store.last_event_id()
    async with parts.workspaces.open(await parts.latest_commit()):
        notices = await _notices(parts, before)
    return ("warning", "\n".join(notices)) if notices else ("ok", "a workspace opened")


async def _checks(parts: LandingParts) -> _Result:
    checks = parts.config.merge_checks
    if failure := await parts.checks.first_failure(await parts.latest_commit(), checks):
        raise failing_start(f"the base {parts.base.name}", failure)
    if checks:
        return "ok", f"these pass on the base: {'; '.join(checks)}"
    return "warning", "none, so a card without --verify lands unchecked. Try `fleet init`."


async def _agent(name: str, external: ExternalSettings) -> _Result:
    if not (program := shutil.which(external.argv[0])):
        raise external.missing(name)
    return "ok", program


async def _tools(parts: LandingParts) -> _Result:
    """Start the MCP servers, and set up the agent of each waiting card."""
    commit, before = await parts.latest_commit(), await parts.store.last_event_id()
    agents = AgentParts.of(parts)
    async with agents.toolbox(commit) as toolbox:
        sessions = await agents.session_parts(toolbox, commit)
        for role, tier in await Scope(parts.cards, ()).agent_choices() or [(BUILD, None)]:
            await sessions.agents.create(role, tier)
    if notices := await _notices(parts, before):
        return "warning", "\n".join(notices)
    return "ok", f"{count(len(toolbox.built_in) + len(toolbox.configured), 'tool')} for agents"


async def _notices(parts: LandingParts, after: int) -> list[str]:
    return [each.text for each in await parts.store.events(after) if isinstance(each, Notice)]
