"""`fleet replay`: finished cards again, each from its own base, with another model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from board.cards import Card, State
from board.elsewhere import delivered_parents
from board.errors import InvalidInput
from board.store import Store
from board.store.facts import Fact
from fleet.api.open_board import OpenBoard
from fleet.attempt.results import is_flawless
from fleet.config.schema import Config
from fleet.evaluation.trials import Entrant, Trials, turns_of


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


@dataclass(frozen=True, slots=True)
class Replayed:
    comparisons: Sequence[Comparison]
    # The budget or outage that stopped the replay, and the ids of the cards that it left.
    stopped_by: str | None
    left: Sequence[str]


async def replay(
    fleet: OpenBoard,
    config: Config,
    tier: str,
    ids: Sequence[str],
    on_each: Callable[[Comparison], None],
) -> Replayed:
    entrant = Entrant.built_in(config, tier)
    cards, done = await _finished(fleet, ids), dict[str, Comparison]()
    # There is no merged tree, so every check runs in the worktree.
    config = config.model_copy(update={"verify": config.merge_checks})

    async def compare(card: Card) -> None:
        start = str(card.branch.origin)
        parents = [await fleet.store.card(parent) for parent in card.spec.after]
        outcome = await trials.run(
            await trials.session_parts(toolbox, start),
            Entrant.built_in(config, tier, card.spec.agent),
            card.spec,
            start,
            card.id,
            [*parents, *delivered_parents(card)],
        )
        result = outcome.result
        done[card.id] = Comparison(
            card,
            config.has_checks_for(card),
            await _trial_of(fleet.store, card, card.state is State.DONE, card.reason),
            await _trial_of(trials.store, outcome.card, is_flawless(result), result.reason),
        )
        on_each(done[card.id])

    async with Trials.open(fleet.project, await _with_base(fleet, config)) as trials:
        await _copy_brief(fleet.store, trials.store)
        await trials.connect(entrant)
        async with trials.toolbox(str(cards[0].branch.origin)) as toolbox:
            toolbox.bar_outside_changes()  # the card has sent its messages and filed its tickets
            stopped_by = await trials.run_all(partial(compare, card) for card in cards)
    left = [card.id for card in cards if card.id not in done]
    return Replayed([done[card.id] for card in cards if card.id in done], stopped_by, left)


async def _with_base(fleet: OpenBoard, config: Config) -> Config:
    base = config.base or await fleet.store.get_fact(Fact.SETTING, "base")
    return config.model_copy(update={"base": base})


async def _copy_brief(board: Store, scratch: Store) -> None:
    async with scratch.write() as tx:
        await tx.set_fact(Fact.SETTING, "brief", await board.get_fact(Fact.SETTING, "brief"))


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


async def _trial_of(store: Store, card: Card, passed: bool, reason: str | None) -> Trial:
    turns = await turns_of(store, card)
    model = turns[0].model if turns else "unknown"
    return Trial(model, passed, len(turns), card.spent.usage.total, None if passed else reason)
