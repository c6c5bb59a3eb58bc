"""The review queue: one card's diff at a time, and then an offer to deliver."""

import asyncio
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from board.cards import Card
from fleet.api.review_queue import Outcome, ReviewQueue, awaits_review
from fleet.tui import delivery, styles
from fleet.tui.dialogs import Report
from fleet.tui.screens.card import CardScreen
from fleet.views import CardView


class ReviewScreen(CardScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "approve", "Approve", tooltip="Approve, and go to the next card"),
        Binding("n", "skip", "Skip", tooltip="Go to the next card, and decide later"),
    ]

    def __init__(self, card_id: str, queue: ReviewQueue) -> None:
        super().__init__(card_id)
        self._queue = queue
        self._is_decided = False
        self._approving = asyncio.Lock()

    def about(self, view: CardView) -> Content:
        position = f"Review {self._queue.position} of {self._queue.length(self.app.state.cards)}"
        return styles.joined(styles.text(position, f"bold {styles.BUSY}"), super().about(view))

    def show_state(self) -> None:
        # Only the person's own decision turns the page, or a key could act on an unseen card.
        if self._is_decided and self.is_active:
            self._go_on()
        else:
            super().show_state()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "approve" and not (self.selected and awaits_review(self.selected)):
            return False
        return super().check_action(action, parameters)

    async def action_approve(self, _label: str = "") -> None:
        """The diff and the flags are on the screen, so this asks only about unsent comments."""
        if not (card := self.diff_view.shown) or self._approving.locked():
            return
        if await self.unsent_comments(card):
            await super().action_approve()
        else:
            self.app.perform(self.approve(card))

    async def approve(self, card: Card) -> None:
        async with self._approving:
            await super().approve(card)
            await self._decide(Outcome.APPROVED)

    async def send_comments(self, view: CardView, note: str) -> None:
        await super().send_comments(view, note)
        await self._decide(Outcome.REJECTED)

    def action_skip(self) -> None:
        self._go_on()

    async def _decide(self, outcome: Outcome) -> None:
        self._queue.record(self.selected_id, outcome)
        await self.app.catch_up()  # a rejection may take other cards out of the queue
        self._is_decided = True
        self.app.redraw()

    def _go_on(self) -> None:
        app, cards = self.app, self.app.state.cards
        if card_id := self._queue.take_next(cards):
            app.switch_screen(ReviewScreen(card_id, self._queue))
            return
        app.pop_screen()
        summary = f"That was the last card to review: {self._queue.summary()}."
        if any(map(delivery.may_go, cards.values())):
            delivery.offer_all(app, summary)
        else:
            app.push_screen(Report("Review", f"{summary}\n\nNothing is ready to deliver."))
