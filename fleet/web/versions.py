"""Names what the page showed of a card, so that an action on anything else can be refused."""

import re
from zlib import crc32

from board.cards import Card, Work
from fleet.views import CardView
from fleet.web.boards import Board

_WITH_WORK = re.compile(r"([^/]*)/([0-9a-f]{40,64}\^?)/([0-9a-f]{40,64})")


def version_of(card: Card, shown: Work | None = None) -> str:
    """Names the card's state and its task, and the diff that is shown of it, if one is."""
    version = f"{card.version}+{crc32(ascii(card.spec).encode()):x}"
    return f"{version}/{shown.base}/{shown.head}" if shown else version


async def as_seen(board: Board, card_id: str, version: str) -> CardView:
    """The card, unless it is no longer that version."""
    found = _WITH_WORK.fullmatch(version)
    version, shown = (found[1], Work(found[2], found[3])) if found else (version, None)
    card = (await board.fleet.card(card_id)).card
    same = card.version if version == version_of(card) else ""
    return await board.fleet.as_seen(card_id, same, shown)
