"""`fleet replay`: finished cards again, each from its own base, with another model.

It has a board of its own, in a temporary folder. No branch moves, and nothing lands.
"""

import asyncio
import secrets
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from board.cards import Card, Progress, State, Work
from board.concurrency import task_group, uninterruptible
from board.errors import InvalidInput
from board.events import CardStarted, ModelReplied
from board.store import Claim, Store
from board.store.facts import Fact
from fleet.api.open_board import OpenBoard
from fleet.attempt.results import is_flawless
from fleet.attempt.session import AgentSession, SessionParts
from fleet.config.roles import BUILD, REVIEWER, Role
from fleet.config.schema import LARGE_MODEL, SMALL_MODEL, Config
from fleet.git.card_branch import CardBranch
from fleet.reports.figures import own_turns
from fleet.runner.components import Components
from subagents.model import NullOutput

_AT_ONCE = 8
_TRIED = "replayed"


@dataclass(frozen=True, slots=True)
class Trial:
    model: str
    passed: bool
    turns: int
    tokens: int | None
    reason: str | None


@dataclass(frozen=True, slots=True)
class Comparison:
    card: Card
    # Whether it has a check. Without one, any change passes.
    checked: bool
    original: Trial
    replay: Trial


async def replay(
    fleet: OpenBoard,
    config: Config,
    tier: str,
    ids: Sequence[str],
    on_each: Callable[[Comparison], None],
) -> list[Comparison]:
    config.model_named(tier)
    cards = await _finished(fleet, ids)
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fleet-replay-"))
        scratch = replace(fleet, store=await stack.enter_async_context(Store.open(Path(folder))))
        await _copy_settings(fleet.store, scratch.store)
        parts = await stack.enter_async_context(
            Components.open(scratch.project, scratch.store, _one_model(config, tier))
        )
        models = parts.models()
        await models.get(_TRIED)
        toolbox = await stack.enter_async_context(parts.toolbox(str(cards[0].branch.origin)))
        slots = asyncio.Semaphore(min(config.agents_at_once, _AT_ONCE))

        async def compare(card: Card) -> Comparison:
            async with slots:
                sessions = await parts.session_parts(models, toolbox, str(card.branch.origin))
                replay = await _again(fleet, scratch.store, sessions, card)
            original = await _trial_of(fleet.store, card, card.state is State.DONE, card.reason)
            checked = bool(config.merge_checks_for([card]))
            on_each(comparison := Comparison(card, checked, original, replay))
            return comparison

        async with task_group() as group:
            tasks = [group.create_task(compare(card)) for card in cards]
    return [task.result() for task in tasks]


def _one_model(config: Config, tier: str) -> Config:
    """A config in which no other model helps, and every check runs in the worktree."""
    tried = config.models[tier].model_copy(update={"fallback": []})
    helping = (SMALL_MODEL, LARGE_MODEL)
    models = {name: model for name, model in config.models.items() if name not in helping}
    agents = {BUILD: Role()} | {
        name: role
        for name, role in config.agents.items()
        if name != REVIEWER and not config.external(name)
    }
    changes = {"models": models | {_TRIED: tried}, "agents": agents, "verify": config.merge_checks}
    return config.model_copy(update=changes)


async def _copy_settings(board: Store, scratch: Store) -> None:
    async with scratch.write() as tx:
        for name in ("base", "brief"):
            await tx.set_fact(Fact.SETTING, name, await board.get_fact(Fact.SETTING, name))


async def _finished(fleet: OpenBoard, ids: Sequence[str]) -> list[Card]:
    async def can_replay(card: Card) -> bool:
        is_finished = card.state in (State.DONE, State.FAILED) and not card.branch.carried
        return bool(
            is_finished
            and card.branch.origin
            and await fleet.project.repository.resolve(card.branch.origin)
        )

    named = {card.id: card for card in [await fleet.store.card(each) for each in ids]}
    cards = [
        card for card in (named or await fleet.store.cards()).values() if await can_replay(card)
    ]
    if not cards or len(cards) < len(named):
        left_out = ", ".join(named.keys() - {card.id for card in cards})
        raise InvalidInput(
            f"{left_out} cannot be replayed." if left_out else "There is no card to replay.",
            "That takes a card which has landed or failed on this board.",
        )
    return cards


async def _again(fleet: OpenBoard, store: Store, sessions: SessionParts, card: Card) -> Trial:
    repository = fleet.project.repository
    async with store.write() as tx:
        role = card.spec.agent if card.spec.agent in sessions.config.agents else None
        spec = replace(card.spec, after=(), agent=role, model=_TRIED, best_of=1)
        claim = Claim(
            store,
            await tx.move(await tx.add(spec, card.id), CardStarted, progress=Progress(claims=1)),
        )
    parents = [await fleet.store.card(parent) for parent in card.spec.after]
    branch = CardBranch(repository, card.id, fork=f"replay-{secrets.token_hex(4)}")
    try:
        work = await branch.start(Work(str(card.branch.origin), str(card.branch.origin)))
        result = await AgentSession(sessions, claim, branch, None, NullOutput()).run(work, parents)
    finally:
        await uninterruptible(repository.change_refs(f"delete {branch.ref}"))
    return await _trial_of(store, claim.card, is_flawless(result), result.reason)


async def _trial_of(store: Store, card: Card, passed: bool, reason: str | None) -> Trial:
    turns = own_turns(card, await store.history_of(card, ModelReplied))
    model = turns[0].model if turns else "unknown"
    return Trial(model, passed, len(turns), card.spent.usage.total, None if passed else reason)
