"""Comments on the lines of a diff. They wait on the board until they are sent to the agent."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from board.cards import Card
from board.errors import Refused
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
    return [
        Comment(**each)
        for each in await fleet.store.get_fact(Fact.COMMENTS, str(card.serial)) or ()
    ]


async def save_comments(fleet: Fleet, card: Card, comments: Sequence[Comment]) -> None:
    async with fleet.store.write() as tx:
        await tx.set_fact(Fact.COMMENTS, str(card.serial), [asdict(each) for each in comments])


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
        await fleet.reject(card.id, text, seen=card, shown=view.shown, rebuild=False)
    else:
        await fleet.say(card.id, text)
    await save_comments(fleet, card, [])
