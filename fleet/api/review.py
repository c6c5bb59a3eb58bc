"""Comments on the lines of a diff. They wait on the board until they are sent to the agent."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from board.cards import Card
from board.errors import Refused
from board.store import Store, Transaction
from board.store.facts import Fact
from fleet.api.fleet import Fleet
from fleet.views import CardView


@dataclass(frozen=True, slots=True)
class Comment:
    path: str
    line: int
    # Whether the card removed the line, whose number is then the one that it had.
    removed: bool
    code: str
    text: str

    @property
    def place(self) -> tuple[str, int, bool, str]:
        return self.path, self.line, self.removed, self.code

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}{' (a line that you removed)' if self.removed else ''}"
        return f"{place}\n> {self.code}\n{self.text}"


async def comments_on(fleet: Fleet, card: Card) -> list[Comment]:
    return await _read(fleet.store, card)


async def save_comment(fleet: Fleet, card: Card, comment: Comment) -> None:
    """Replace the comment on that line, or with no text remove it. Other screens' comments stay."""
    async with fleet.store.write() as tx:
        others = [each for each in await _read(tx, card) if each.place != comment.place]
        await _write(tx, card, [*others, comment] if comment.text.strip() else others)


async def send_comments(fleet: Fleet, view: CardView, note: str = "") -> None:
    """Send the comments to the agent: as a rejection of finished work, and otherwise as a remark.

    This returns once the message is on the board. Then call `Fleet.rebuild_without`, which can
    take long.
    """
    card = view.card
    comments = await comments_on(fleet, card)
    if not (text := "\n\n".join(filter(None, [note.strip(), *map(str, comments)]))):
        raise Refused("There is nothing to send.", "Write a note, or comment on a line first.")
    if card.has_work_to_review:
        await fleet.reject_all([view], text, rebuild=False)
    else:
        await fleet.say(card.id, text)
    async with fleet.store.write() as tx:
        await _write(tx, card, [each for each in await _read(tx, card) if each not in comments])


async def _read(reader: Store | Transaction, card: Card) -> list[Comment]:
    return [
        Comment(**each) for each in await reader.get_fact(Fact.COMMENTS, str(card.serial)) or ()
    ]


async def _write(tx: Transaction, card: Card, comments: Iterable[Comment]) -> None:
    await tx.set_fact(Fact.COMMENTS, str(card.serial), list(map(asdict, comments)))
