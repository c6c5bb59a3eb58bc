"""Taking conversations out of the board, with no secret in them."""

from collections.abc import AsyncIterator, Sequence

from fleet.api.open_board import OpenBoard
from fleet.config import variables
from fleet.reports.episodes import episodes
from fleet.reports.training_data import FORMATS, Record
from mcp_servers.redaction import Redactor
from mcp_servers.text import map_texts
from subagents.journal import Journal


async def export(fleet: OpenBoard, form: str, ids: Sequence[str] = ()) -> AsyncIterator[Record]:
    store, redactor = fleet.store, Redactor(variables.secrets(fleet.read_config()))
    cards = [await store.card(each) for each in ids] or (await store.cards()).values()
    for card in cards:
        for episode in episodes(card, await store.history(card)):
            prefix = await Journal(store).prefix(episode.prefix)
            if not prefix or prefix.is_external:  # what an external agent sent its model is unknown
                continue
            # Results were redacted as they came. Cards, people and the model itself were not.
            yield map_texts(FORMATS[form](episode, prefix), redactor.redact)
