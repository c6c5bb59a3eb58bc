"""What a person can do to a card, on any screen that has one selected."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from board.actions import Action
from board.cards import Card, State
from fleet.api import review
from fleet.formatting import count
from fleet.tui.dialogs import Confirm, Prompt
from fleet.tui.screens.form import CardForm
from fleet.tui.screens.live import LiveScreen
from fleet.views import CardView

# For each binding, the action that must be open to the selected card.
_REQUIRED_ACTION = {
    "approve": Action.APPROVE,
    "send_back": Action.REJECT,
    "answer": Action.ANSWER,
    "steer": Action.SAY,
    "retry": Action.RETRY,
    "cancel": Action.CANCEL,
    "edit": Action.EDIT,
    "prioritise": Action.EDIT,
    "remove": Action.REMOVE,
}


class CardActionsScreen(LiveScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "approve", "Approve", tooltip="Approve a draft, a review or a permission"),
        Binding(
            "b", "send_back", "Send back", tooltip="Reject, or send work back with its comments"
        ),
        Binding("m", "answer", "Answer", tooltip="Answer the agent's question"),
        Binding("m", "steer", "Steer", tooltip="Steer the agent, and send it any comments"),
        Binding("R", "retry", "Retry", tooltip="Retry the card"),
        Binding("n", "next_for_you", "Next", tooltip="Go to the next card that needs you"),
        Binding("e", "edit", "Edit the card", show=False),
        Binding("plus,equals_sign", "prioritise(1)", "Raise its priority", show=False),
        Binding("minus", "prioritise(-1)", "Lower its priority", show=False),
        Binding("x", "cancel", "Cancel the card", show=False),
        Binding("d,delete", "remove", "Remove the card", show=False),
    ]

    @property
    def selected_id(self) -> str | None:
        raise NotImplementedError

    def select(self, card_id: str) -> None:
        raise NotImplementedError

    @property
    def selected(self) -> CardView | None:
        return self.app.state.cards.get(self.selected_id or "")

    @property
    def view(self) -> CardView:
        """The selected card. For use in actions, which are enabled only while there is one."""
        assert self.selected
        return self.selected

    @property
    def card(self) -> Card:
        return self.view.card

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "next_for_you":
            return bool(self._needing_a_person())
        allowed = self.selected.actions if self.selected else frozenset()
        if action == "steer" and Action.ANSWER in allowed:
            return False  # the two share a key, and the question comes first
        return action not in _REQUIRED_ACTION or _REQUIRED_ACTION[action] in allowed

    def action_next_for_you(self) -> None:
        waiting = self._needing_a_person()
        here = waiting.index(self.selected_id) if self.selected_id in waiting else -1
        self.select(waiting[(here + 1) % len(waiting)])

    async def action_approve(self) -> None:
        card = self.card
        approve = partial(self.app.fleet.approve, [card.id], seen=card)
        if card.state is State.DRAFT:
            self.app.perform(approve(), f"Approved {card.id}.")
            return
        question = f"{card.id}: {card.spec.title}\n\n{card.reason}"
        if unsent := await self._unsent_comments(card):
            question += f"\n\nThis does not send your {unsent}."
        self._confirm(question, "Allow" if card.need else "Approve", approve)

    async def action_send_back(self) -> None:
        card = self.card
        reject = partial(self.app.fleet.reject, card.id, seen=card)
        if card.state is State.DRAFT:
            self._confirm(f"Reject the draft {card.id}?", "Reject", partial(reject, ""))
        elif card.state is State.BLOCKED:
            self.app.push_screen(Prompt(f"Say no to {card.id}", card.reason or "", reject))
        else:
            await self._send_comments(f"Send {card.id} back", "What should change?")

    def action_answer(self) -> None:
        card = self.card
        answer = partial(self.app.fleet.answer, card.id, seen=card)
        self.app.push_screen(Prompt(f"Answer {card.id}", card.reason or "", answer))

    async def action_steer(self) -> None:
        about = "The agent gets this message with its next tool result."
        await self._send_comments(f"Steer {self.card.id}", about)

    def action_retry(self) -> None:
        self.app.perform(self.app.fleet.retry(self.card.id), f"Queued {self.card.id} again.")

    def action_edit(self) -> None:
        self.app.push_screen(CardForm(self.app.state, self.card))

    def action_prioritise(self, by: int) -> None:
        self.app.perform(self.app.fleet.prioritise(self.card.id, by))

    def action_cancel(self) -> None:
        question = (
            f"Cancel {self.card.id}? Its agent stops. Its work is kept, and R queues it again."
        )
        self._confirm(question, "Cancel card", partial(self.app.fleet.cancel, self.card.id))

    def action_remove(self) -> None:
        question = f"Remove {self.card.id} from the board? Only its commits stay, in git."
        self._confirm(question, "Remove", partial(self.app.fleet.remove, self.card.id))

    def _needing_a_person(self) -> list[str]:
        """The cards that need a person, with drafts last."""
        waiting = [view for view in self.app.state.cards.values() if view.needs_person]
        return [view.id for view in sorted(waiting, key=lambda view: view.status == "draft")]

    def _confirm(
        self, question: str, verb: str, operation: Callable[[], Awaitable[object]]
    ) -> None:
        self.app.push_screen(Confirm(question, verb, lambda: self.app.perform(operation())))

    async def _unsent_comments(self, card: Card) -> str:
        comments = await review.comments_on(self.app.fleet, card)
        return count(len(comments), "comment") if comments else ""

    async def _send_comments(self, title: str, about: str) -> None:
        view = self.view
        if unsent := await self._unsent_comments(view.card):
            about = f"This sends your {unsent}. Add a note, if you like."
        send = partial(review.send_comments, self.app.fleet, view)
        self.app.push_screen(Prompt(title, about, send))
