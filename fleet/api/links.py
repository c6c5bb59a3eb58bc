"""`--after DIR:ID`: tells such links from ids, and keeps the cards that have them up to date."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from board import ids
from board.cards import Card, Cards, Spec, State, check_text
from board.concurrency import in_background
from board.elsewhere import allowed, open_sightings, split
from board.errors import InvalidInput
from board.events import CardSighted
from board.store import Store, Transaction
from board.store.card_cache import CardCache
from board.store.reader import Reader
from fleet.project import Project

# However busy the boards are, this long passes between two looks.
PAUSE_SECONDS = 1.0
# For what no watch reports, such as a repository that comes back.
_LOOK_ANYWAY_SECONDS = 60


def as_link(name: str, folder: Path) -> str | None:
    """The name with its DIR in full, as seen from `folder`. None if it is not DIR:ID."""
    place, card_id = split(name)
    try:
        ids.check_id(card_id)
        check_text("A name", place)
    except InvalidInput:
        return None
    path = folder / os.path.expanduser(place)  # noqa: PTH111 (these never raise)
    is_path = place.startswith(("~", ".")) or "/" in place or os.path.isdir(path)  # noqa: PTH112
    return f"{os.path.realpath(path)}:{card_id}" if place and is_path else None


async def separated(board: Reader, spec: Spec, folder: Path) -> Spec:
    """The spec with its links apart from its ids. A title on this board wins over a link."""
    if not (spec.after_elsewhere or any(":" in name for name in spec.after)):
        return spec
    titles = {card.spec.title.casefold(): card.id for card in (await board.cards()).values()}
    names = [titles.get(name.casefold(), name) if ":" in name else name for name in spec.all_after]
    links = {name: link for name in names if (link := as_link(name, folder))}
    after = tuple(name for name in names if name not in links)
    return replace(spec, after=after, after_elsewhere=tuple(dict.fromkeys(links.values())))


async def follow(project: Project, tx: Transaction, cards: Sequence[Card]) -> list[Card]:
    """Look up the links that a person has given these cards. A draft's wait for its approval."""
    if not any(card.spec.after_elsewhere for card in cards):
        return list(cards)
    cards = [c if c.state is State.DRAFT else replace(c, sightings=allowed(c)) for c in cards]
    board = await tx.cards() | {card.id: card for card in cards}
    news = {card.id: card for card in await _news(project, board, cards, strict=True)}
    return [await tx.update(news.get(card.id, card)) for card in cards]


async def current(project: Project, store: Store, cards: Cards) -> Cards:
    """The board's cards, after any news from other repositories has been saved on them."""
    if not await _news(project, cards, cards.values()):
        return cards
    # Looked at again, so that a slow process cannot save older news over newer.
    async with store.write() as tx:
        cards = await tx.cards()
        for card in await _news(project, cards, cards.values()):
            await tx.update(card)
            new = (each for each in card.sightings if each not in cards[card.id].sightings)
            told = "; ".join(f"{each.link} {each.obstacle or 'is delivered'}" for each in new)
            await tx.record(CardSighted(told, card=card.id))
    return await store.cards()


async def keep_current(project: Project, cache: CardCache) -> None:
    """Save news as it comes. Never returns."""
    from board.store.watching import listening  # slow to load

    with listening(cache.store) as changed:
        while True:
            paths = _to_watch(await cache.fresh())
            async with in_background(_watch(paths, changed)):
                await asyncio.sleep(0)  # its first step sets the watch up
                while True:
                    changed.clear()
                    if _to_watch(cards := await cache.fresh()) != paths:
                        break
                    await current(project, cache.store, cards)
                    await asyncio.sleep(PAUSE_SECONDS)
                    has_links = any(map(open_sightings, cards.values()))
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_LOOK_ANYWAY_SECONDS if has_links else None):
                            await changed.wait()


def _to_watch(cards: Cards) -> set[Path]:
    """What changes when fleet writes to those boards, or a person merges or pulls there."""
    git_dirs = {each.git_dir for card in cards.values() for each in open_sightings(card)}
    paths = (Path(each, name) for each in git_dirs if each for name in ("fleet/wake", "refs"))
    return set(filter(os.path.exists, paths))


async def _watch(paths: set[Path], changed: asyncio.Event) -> None:
    import watchfiles

    if paths:
        async for _ in watchfiles.awatch(*paths, watch_filter=None):
            changed.set()


async def _news(
    project: Project, board: Cards, among: Iterable[Card], *, strict: bool = False
) -> list[Card]:
    """Those of the cards whose sightings have changed, with the new ones."""
    if not (linked := list(filter(open_sightings, among))):
        return []
    from fleet.api.sighting import Look

    def look_up() -> list[Card]:
        with closing(Look(project, board)) as look:
            now = ((card, look.sightings(card, strict=strict)) for card in linked)
            return [replace(card, sightings=seen) for card, seen in now if seen != card.sightings]

    return await asyncio.to_thread(look_up)
