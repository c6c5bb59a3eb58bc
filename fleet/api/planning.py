"""`fleet plan`: a read-only agent explores the repository, and proposes draft cards."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from board.cards import Card, Spec
from fleet.api.engine import engine_for
from fleet.api.open_board import OpenBoard
from fleet.api.running import Observer, following
from fleet.attempt.agent_factory import AgentFactory
from fleet.attempt.models import Models
from fleet.attempt.proposals import Proposals
from fleet.config.roles import PLAN
from fleet.config.schema import Config
from mcp_servers.board_server import ADD_CARD, ASK
from subagents import prompt
from subagents.agent import Finished, GaveUp
from subagents.journal import Journal


@dataclass(frozen=True, slots=True)
class Plan:
    cards: list[Card]
    outcome: Finished | GaveUp


async def plan(
    fleet: OpenBoard, config: Config, goal: str, observer: Observer, model: str | None = None
) -> Plan:
    """It takes no lock, so a run may be going on."""
    Spec("A plan", goal).check()
    async with fleet.store.write() as tx:
        await fleet.pin_base(tx)
    store, proposals = fleet.store, Proposals(fleet.store)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(following(store, observer))
        engine = await stack.enter_async_context(engine_for(fleet, config))
        models = Models(engine, stack)
        await models.get(config.tier_for(PLAN, model))
        tip = await engine.latest()
        factory = await stack.enter_async_context(AgentFactory.assemble(engine, models, tip))
        member, journal = await factory.member(PLAN, model), Journal(store).beside(PLAN)
        workspace = await stack.enter_async_context((await engine.workspaces()).open(tip))
        hub = await stack.enter_async_context(factory.hub(member, workspace, journal, proposals))
        subtask = replace(
            factory.subtask(member, hub, journal), turns=config.limits.turns, barred=[ASK]
        )
        outcome = await subtask.run(
            prompt.plan(member.charge, goal, config.verify),
            lambda _: None if proposals.ids else f"There is no card yet. Call {ADD_CARD} first.",
        )
    return Plan(list((await store.cards(proposals.ids)).values()), outcome)
