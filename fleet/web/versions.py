"""Names what the page showed of a card, so that an action on anything else can be refused."""

import re
from collections.abc import Mapping
from dataclasses import replace
from zlib import crc32

from board.cards import Card, Work
from board.errors import Refused
from fleet.views import CardView
from fleet.web.boards import Board

_WITH_WORK = re.compile(r"([^/]*)/([0-9a-f]{40,64}\^?)/([0-9a-f]{40,64})")


def version_of(card: Card, shown: Work | None = None) -> str:
    """Names the card's state and its task, and the diff that is shown of it, if one is."""
    version = f"{card.version}+{crc32(ascii(card.spec).encode()):x}"
    return f"{version}/{shown.base}/{shown.head}" if shown else version


async def as_seen(board: Board, card_id: str, version: str) -> CardView:
    """The card, unless it is no longer that version."""
    return _checked(await board.fleet.card(card_id), version)


async def all_as_seen(
    board: Board, versions: Mapping[str, str], *, is_bound: bool = True
) -> list[CardView]:
    """The same for several. An action that is not bound takes them in any version."""
    views = await board.fleet.cards()
    if not versions or versions.keys() - views.keys():
        raise Refused("These cards are no longer all on the board.", "Look at them again.")
    return [
        _checked(views[key], seen) if is_bound else views[key] for key, seen in versions.items()
    ]


def _checked(view: CardView, version: str) -> CardView:
    found = _WITH_WORK.fullmatch(version)
    version, shown = (found[1], Work(found[2], found[3])) if found else (version, None)
    if version != version_of(view.card):
        raise Refused(f"Card {view.id!r} has changed since you looked.", "Look at it again.")
    return replace(view, shown=shown)
