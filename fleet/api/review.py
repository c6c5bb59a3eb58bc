"""Comments on the lines of a diff. They wait on the board until they are sent to the agent."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import asdict, dataclass

from board.actions import Action
from board.cards import Card
from board.errors import Refused
from board.events import Feedback
from board.store.facts import Fact
from board.store.watching import listening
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


async def send_comments(fleet: Fleet, view: CardView, note: str = "") -> Awaitable[Card]:
    """Send the comments to the agent: as a rejection of finished work, and otherwise as a remark.

    This returns once the message is on the board. Await the result for the rest of the operation:
    the stack is rebuilt and checked without a rejected card, which can take long.
    """
    card, store = view.card, fleet.store
    comments = await comments_on(fleet, card)
    if not (text := "\n\n".join(filter(None, [note.strip(), *map(str, comments)]))):
        raise Refused("There is nothing to send.", "Write a note, or comment on a line first.")
    since = await store.last_event_id()

    async def is_sent() -> bool:
        told = await store.all_of(Feedback, since)
        return any(each.card == card.id and each.person for each in told)

    with listening(store) as changed:
        sending = asyncio.create_task(
            fleet.reject(card.id, text, seen=card)
            if view.comment_action is Action.REJECT
            else fleet.say(card.id, text)
        )
        sending.add_done_callback(lambda _: changed.set())
        while not (sending.done() or await is_sent()):
            await changed.wait()
            changed.clear()
    if not await is_sent():
        await sending  # raises the refusal
    await save_comments(fleet, card, [])
    return sending
