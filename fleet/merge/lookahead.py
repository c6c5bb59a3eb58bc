"""Uses free slots to check the trees that the merge queue is about to ask for.

Finished cards form a line, from the moment that their own checks prove slow. Each prefix of the
line is a tree that may land. This only guesses: the queue builds and checks each batch as it always
does, and finds the answer waiting if the guess was right.
"""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from board.cards import Card, Cards, State
from board.concurrency import cut_short
from board.early_starts import about_to_land, finished_head, unlanded_ancestors
from board.ordering import mergeable
from board.store.card_cache import CardCache
from board.store.watching import listening
from fleet.gates.checks import Outlook, RunKey
from fleet.git.card_branch import CardBranch
from fleet.git.command import GitError
from fleet.merge.build import Builder, Change, Placed
from fleet.merge.stack import Stack, without
from fleet.merge.stacks import Stacks

# Starts the message of a commit that stands in for a card which has not landed.
STAND_IN = "Unlanded work of card "
# The line is placed again after each landing, so its length is limited.
_MAX_LINE = 64


@dataclass(frozen=True, slots=True)
class Prefix:
    """The stack with the line's first cards on it."""

    commit: str
    cards: tuple[Card, ...]
    commands: list[str]
    outlook: Outlook


@dataclass
class Lookahead:
    cards: CardCache
    stacks: Stacks
    builder: Builder
    # The cards in line, by id, first to land first.
    line: dict[str, Card] = field(default_factory=dict)
    # Up to the first that seems to fail.
    _prefixes: dict[Stack, list[Prefix]] = field(default_factory=dict)
    _started: set[RunKey] = field(default_factory=set)
    _seen: tuple[int, int] | None = None
    _updating: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def follow(self, scope: Collection[str]) -> None:
        """Keep checking ahead until cancelled. It must outlast every call of `next_batch`."""
        checks = self.builder.checks
        try:
            await checks.turns.proved_slow.wait()
            with listening(self.cards.store) as changed:
                while True:
                    changed.clear()
                    await self.update(scope)
                    await changed.wait()
        finally:
            await checks.drop_ahead(self._started, even_if_awaited=True)

    async def next_batch(self, scope: Collection[str]) -> list[Card]:
        """The cards to merge now: those whose checks have a head start, or else all that can."""
        turns = self.builder.checks.turns
        if turns.proved_slow.is_set():
            # Cards that finish together pass their own checks in any order, but close together.
            with listening(self.cards.store) as changed:
                async with cut_short(turns.slow_seconds / 4):
                    while (batch := await self._checked_batch(scope)) is None:
                        await changed.wait()
                        changed.clear()
                    if batch:
                        return batch
        batch = mergeable(await self.cards.fresh(), scope)
        self.line, self._seen = {card.id: card for card in batch} | self.line, None
        return batch

    async def base_for(self, card: Card, cards: Cards) -> str | None:
        """The stack with the card's unlanded ancestors on it. None if they do not apply."""
        ancestors, stack = unlanded_ancestors(card, cards), await self.stacks.of(card)
        under_it = [cards[each] for each in self.line if each in ancestors]
        placed = await self._place(stack, under_it)
        return placed[-1].commit if len(placed) == len(ancestors) else None

    async def update(self, scope: Collection[str]) -> None:
        """Bring the line up to date, and start and stop checks to match."""
        turns = self.builder.checks.turns
        async with self._updating:
            cards = await self.cards.fresh()
            if self._seen == (now := (self.cards.version, turns.version)):
                return
            line = self.line_up(cards, scope)
            wanted, self._prefixes = list[Prefix](), {}
            for stack in await self.stacks.for_cards(line):
                wanted += await self._likely_trees(stack, line)
            await self._check(wanted)
            self._seen = now

    def line_up(self, cards: Cards, scope: Collection[str]) -> list[Card]:
        """Cards keep their places, but those that have collided before go first."""
        places = {card_id: place for place, card_id in enumerate(self.line)}
        finished = (c for c in cards.values() if c.state is not State.DONE and finished_head(c))
        in_order = sorted(
            (card for card in finished if card.id in scope),
            key=lambda c: (-c.progress.collisions, places.get(c.id, len(places)), -c.spec.priority),
        )
        line = about_to_land(in_order, cards, _MAX_LINE)
        self.line = {card.id: card for card in line}
        return line

    async def _checked_batch(self, scope: Collection[str]) -> list[Card] | None:
        """Empty if no check has a head start. None if one has, with cards that are not due yet."""
        await self.update(scope)
        waiting = mergeable(await self.cards.fresh(), scope)
        if not 0 < len(waiting) <= _MAX_LINE:
            return []
        due = {card.id: card for card in waiting}
        prefixes = self._prefixes.get(await self.stacks.of(waiting[0]), [])
        begun = [each for each in prefixes if await self._outlook(each) is not Outlook.UNKNOWN]
        if not (whole := [each for each in begun if all(c.id in due for c in each.cards)]):
            return None if any(card.id in due for each in begun for card in each.cards) else []
        passed = [each for each in whole if each.outlook is Outlook.PASSED]
        return [due[card.id] for card in (passed[-1] if passed else whole[0]).cards]

    async def _likely_trees(self, stack: Stack, line: Sequence[Card]) -> list[Prefix]:
        """The line's prefixes. After one that seems to fail, they go on without its last card."""
        ours, trees = [card for card in line if stack.base.is_target_of(card)], list[Prefix]()
        while True:
            placed = await self._place(stack, ours)
            prefixes = [await self._prefix(placed[: n + 1]) for n in range(len(placed))]
            culprit = first_to_fail([each.outlook for each in prefixes])
            upto = prefixes if culprit is None else prefixes[: culprit + 1]
            self._prefixes.setdefault(stack, upto)
            trees += upto
            if culprit is None:
                return trees
            kept = without([each.change for each in placed], placed[culprit].change)
            ours = [change.card for change in kept if change.card]

    async def _place(self, stack: Stack, cards: Sequence[Card]) -> Sequence[Placed]:
        with suppress(GitError):  # the queue will meet it too, and knows whom to blame
            if (tip := (await stack.branch.tips()).last) and not await stack.is_stale():
                changes = [await self._stand_in(card) for card in cards]
                return (await self.builder.place(tip, changes)).placed
        return []

    async def _stand_in(self, card: Card) -> Change:
        work = await CardBranch(self.builder.repository, card.id).work_at(str(finished_head(card)))
        return Change(work, STAND_IN + card.id, STAND_IN + card.id, card)

    async def _prefix(self, placed: Sequence[Placed]) -> Prefix:
        cards = tuple(each.change.card for each in placed if each.change.card)
        commit, commands = placed[-1].commit, self.builder.config.merge_checks_for(cards)
        return Prefix(commit, cards, commands, await self.builder.checks.outlook(commit, commands))

    async def _outlook(self, prefix: Prefix) -> Outlook:
        return await self.builder.checks.outlook(prefix.commit, prefix.commands)

    async def _check(self, wanted: Sequence[Prefix]) -> None:
        checks = self.builder.checks
        keys = {await checks.key(each.commit, each.commands) for each in wanted}
        await checks.drop_ahead(self._started - keys, even_if_awaited=False)
        self._started = keys | set(filter(checks.turns.is_running, self._started))
        for prefix in (wanted[place] for place in by_use(len(wanted))):
            if prefix.commands and checks.turns.free > 0:
                await checks.check_ahead(prefix.commit, prefix.commands, prefix.cards[-1:])


def first_to_fail(outlooks: Sequence[Outlook]) -> int | None:
    """The place of the prefix that fails right after the longest one that has passed."""
    place = max((n + 1 for n, each in enumerate(outlooks) if each is Outlook.PASSED), default=0)
    return place if Outlook.FAILING in outlooks[place : place + 1] else None


def by_use(count: int) -> Iterator[int]:
    """The places in a list of prefixes: the last, and then as a bisection may come to them."""
    yield from range(count)[-1:]
    spans = [range(count - 1)]
    for span in spans:
        if span:
            middle = len(span) // 2
            yield span[middle]
            spans += [span[:middle], span[middle + 1 :]]
