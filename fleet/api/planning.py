"""`fleet plan`: a read-only agent explores the repository, and proposes draft cards."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from board.cards import Card, Spec
from fleet.agents.proposals import Proposals
from fleet.api.bases import pin_base
from fleet.api.open_board import OpenBoard
from fleet.api.running import Observer, following
from fleet.api.templates import files_on
from fleet.config.roles import PLAN
from fleet.config.schema import Config
from fleet.runner.agent_parts import AgentParts
from mcp_servers.board_server import ADD_CARD
from subagents import prompt
from subagents.agent import Finished, GaveUp
from subagents.journal import Journal
from subagents.subtask import no_answer

_NO_CARD = f"There is no card yet. Call {ADD_CARD} first."


@dataclass(frozen=True, slots=True)
class Proposal:
    cards: list[Card]
    outcome: Finished | GaveUp


async def plan(
    fleet: OpenBoard,
    config: Config,
    goal: str,
    observer: Observer,
    model: str | None = None,
    *,
    ask: Callable[[str], Awaitable[str]] | None = None,
) -> Proposal:
    """Planning takes no lock, so it works during a run.

    `ask` gets each of the planner's questions. Without it, or after an empty answer, the planner
    decides for itself.
    """
    Spec("A plan", goal).check()
    async with fleet.store.write() as tx:
        await pin_base(fleet.project, tx)
    store = fleet.store
    async with following(store, observer), fleet.parts(config) as parts:
        agents, tip = AgentParts.of(parts), await parts.latest_commit()
        proposals = Proposals(store, tracked=await files_on(fleet.project, store, None))
        await agents.models.get(config.tier_for(PLAN, model))
        async with agents.toolbox(tip) as toolbox:
            sessions = await agents.session_parts(toolbox, tip)
            setup = await sessions.agents.create(PLAN, model)
            journal = Journal(store).side_conversation(PLAN)
            async with (
                parts.workspaces.open(tip) as workspace,
                sessions.hubs.open(setup, workspace, journal, proposals) as hub,
            ):
                helper = sessions.hubs.subtask(setup, hub, journal)
                planner = replace(
                    helper, turns=config.limits.turns, barred=(), ask=ask or no_answer
                )
                outcome = await planner.run(
                    prompt.plan(setup.instructions, goal, config.verify, may_ask=ask is not None),
                    lambda _: None if proposals.ids else _NO_CARD,
                )
    return Proposal(list((await store.cards(proposals.ids)).values()), outcome)
