"""The review queue: one card's diff at a time, and then an offer to deliver."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from board.actions import Action
from board.groups import group_of
from fleet.tui import styles
from fleet.tui.dialogs import Report
from fleet.tui.operations import offer_on_board
from fleet.tui.screens.card import CardScreen
from fleet.tui.screens.grouping import offer_alike
from fleet.views import CardView
from fleet.views.actions import BoardAction
from fleet.views.groups import GroupView
from fleet.views.review_queue import ReviewChoice, ReviewQueue

_CHOICES = {Action.APPROVE: ReviewChoice.APPROVED, Action.REJECT: ReviewChoice.REJECTED}


class ReviewScreen(CardScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "approve", "Approve", tooltip="Approve, and go to the next card"),
        Binding("Y", "approve_alike", "Approve the cards like the pilot", show=False),
        Binding("n", "skip", "Skip", tooltip="Go to the next card, and decide later"),
    ]

    def __init__(self, card_id: str, queue: ReviewQueue) -> None:
        super().__init__(card_id)
        self._queue = queue
        self._is_decided = False
        self._is_approving = False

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
        if action == "approve" and not (self.selected and self.selected.awaits_review):
            return False
        if action == "approve_alike":
            return bool((group := self._group) and group.alike and not group.unapproved_pilots)
        return super().check_action(action, parameters)

    async def action_approve(self) -> None:
        """Approve the work that is on the screen, which may be older than the card."""
        if (card := self.diff_view.shown) and not self._is_approving:
            await self.offer(replace(self.view, card=card), Action.APPROVE, is_shown=True)

    @property
    def _group(self) -> GroupView | None:
        view = self.selected
        return self.app.state.groups.get(group_of(view.card) or "") if view else None

    def action_approve_alike(self) -> None:
        if group := self._group:
            offer_alike(self.app, group, partial(self._decide, ReviewChoice.APPROVED))

    def action_skip(self) -> None:
        self._go_on()

    async def perform(self, view: CardView, action: Action, text: str = "") -> None:
        self._is_approving = action is Action.APPROVE
        try:
            await super().perform(view, action, text)
            if action in _CHOICES:
                await self._decide(_CHOICES[action], [view.id])
        finally:
            self._is_approving = False

    async def _decide(self, choice: ReviewChoice, ids: list[str]) -> None:
        for card_id in ids:
            self._queue.record(card_id, choice)
        await self.app.catch_up()  # a rejection may take other cards out of the queue
        self._is_decided = self.selected_id in ids
        self.app.redraw()

    def _go_on(self) -> None:
        app, cards = self.app, self.app.state.cards
        if card_id := self._queue.take_next(cards):
            app.switch_screen(ReviewScreen(card_id, self._queue))
            return
        app.pop_screen()
        summary = f"That was the last card to review: {self._queue.summary()}."
        if any(view.may_go for view in cards.values()):
            offer_on_board(app, BoardAction.DELIVER, summary)
        else:
            app.push_screen(Report("Review", f"{summary}\n\nNothing is ready to deliver."))
