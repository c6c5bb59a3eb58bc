"""What a person can do to a card, on any screen that has one selected."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from board.actions import Action
from board.cards import Card, State
from board.errors import InvalidInput
from fleet.api import review
from fleet.formatting import count
from fleet.tui import delivery, labels
from fleet.tui.dialogs import Confirm, FindEffects, Prompt, Report
from fleet.tui.screens.form import CardForm
from fleet.tui.screens.live import LiveScreen
from fleet.views import CardView

# For each binding, the action that must be open to the selected card.
_REQUIRED_ACTION = {
    "approve": Action.APPROVE,
    "reject": Action.REJECT,
    "answer": Action.ANSWER,
    "steer": Action.SAY,
    "ask": Action.ASK,
    "pause": Action.PAUSE,
    "resume": Action.RESUME,
    "retry": Action.RETRY,
    "cancel": Action.CANCEL,
    "edit": Action.EDIT,
    "prioritise": Action.EDIT,
    "remove": Action.REMOVE,
    "undo": Action.UNDO,
    "deliver": Action.DELIVER,
}


class CardActionsScreen(LiveScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "approve('Approve')", "Approve", tooltip="Approve the draft or the work"),
        Binding("y", "approve('Allow')", "Allow", tooltip="Allow what the agent asks for"),
        Binding("b", "reject('Send back')", "Send back", tooltip="Send back, with any comments"),
        Binding("b", "reject('Refuse')", "Refuse", tooltip="Refuse what the agent asks for"),
        Binding("b", "reject('Discard')", "Discard", tooltip="Discard the draft"),
        Binding("m", "answer", "Answer", tooltip="Answer the agent's question"),
        Binding("m", "steer", "Steer", tooltip="Steer the agent, and send it any comments"),
        Binding("i", "ask", "Ask the agent about its work", show=False),
        Binding("p", "pause", "Pause the card, after its agent's turn", show=False),
        Binding("p", "resume", "Resume", tooltip="Resume a paused card"),
        Binding("R", "retry", "Retry", tooltip="Retry the card"),
        Binding("n", "next_for_you", "Next", tooltip="Go to the next card that needs you"),
        Binding("e", "edit", "Edit the card", show=False),
        Binding("plus,equals_sign", "prioritise(1)", "Raise its priority", show=False),
        Binding("minus", "prioritise(-1)", "Lower its priority", show=False),
        Binding("x", "cancel", "Cancel the card", show=False),
        Binding("u", "undo", "Undo a landed or delivered card", show=False),
        Binding("D", "deliver", "Deliver the card, with those that it depends on", show=False),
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
        if action in ("approve", "reject") and self.selected and parameters:
            # There is a binding for each label, and only the one that fits the card is shown.
            required = _REQUIRED_ACTION[action]
            return required in allowed and parameters[0] == self.selected.label_of(required)
        return action not in _REQUIRED_ACTION or _REQUIRED_ACTION[action] in allowed

    def action_next_for_you(self) -> None:
        waiting = self._needing_a_person()
        here = waiting.index(self.selected_id) if self.selected_id in waiting else -1
        self.select(waiting[(here + 1) % len(waiting)])

    async def action_approve(self, _label: str = "") -> None:
        view = self.view
        card = view.card
        if card.state is State.DRAFT:
            self.app.perform(self.approve(card), f"Approved {card.id}.")
            return
        unsent = await self.unsent_comments(card)
        paragraphs = [
            f"{card.id}: {card.spec.title}",
            labels.reason(view),
            "\n".join(flag.plain for flag in labels.flags(view)),
            unsent and f"This does not send your {unsent}.",
        ]
        question = "\n\n".join(filter(None, paragraphs))
        self._confirm(question, view.label_of(Action.APPROVE), partial(self.approve, card))

    async def approve(self, card: Card) -> None:
        await self.app.fleet.approve([card.id], seen=card)

    async def send_comments(self, view: CardView, note: str) -> None:
        await review.send_comments(self.app.fleet, view, note)
        if view.card.is_stacked:
            rebuild = partial(self.app.fleet.rebuild_without, view.card)
            self.app.perform(self._take_back(view.id, rebuild))

    async def action_reject(self, label: str) -> None:
        card = self.card
        reject = partial(self.app.fleet.reject, card.id, seen=card)
        if card.state is State.DRAFT:
            self._confirm(f"Discard the draft {card.id}?", label, partial(reject, ""))
        elif card.state is State.BLOCKED:
            self.app.push_screen(Prompt(f"Say no to {card.id}", card.reason or "", reject))
        else:
            await self._ask_for_note(f"Send {card.id} back", "What should change?")

    def action_answer(self) -> None:
        card = self.card
        answer = partial(self.app.fleet.answer, card.id, seen=card)
        self.app.push_screen(Prompt(f"Answer {card.id}", card.reason or "", answer))

    async def action_steer(self) -> None:
        about = "The agent gets this message with its next tool result."
        await self._ask_for_note(f"Steer {self.card.id}", about)

    def action_ask(self) -> None:
        app, card_id = self.app, self.card.id

        async def show_answer(question: str) -> None:
            async with app.busy(f"asking {card_id}"):
                answer = await app.fleet.ask(card_id, question)
            app.push_screen(Report(f"{card_id} answers", f"> {question}\n\n{answer}"))

        async def ask(question: str) -> None:
            if not question.strip():
                raise InvalidInput("The question is empty.", "Say what you want to know.")
            app.perform(show_answer(question))

        about = "The agent answers from its conversation so far. Its work does not change."
        app.push_screen(Prompt(f"Ask {card_id}", about, ask))

    def action_pause(self) -> None:
        self.app.perform(self.app.fleet.pause(self.card.id))

    def action_resume(self) -> None:
        self.app.perform(self.app.fleet.resume(self.card.id), f"Resumed {self.card.id}.")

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
        self.app.perform(self._offer_removal(self.card))

    async def _offer_removal(self, card: Card) -> None:
        await self.app.fleet.check_removable(card.id)
        question = f"Remove {card.id} from the board? Only its commits stay, in git."
        remove = partial(self.app.fleet.remove, card.id)
        if card.is_stacked:
            question += "\nIt will not be delivered."
            self._confirm_taking_back(card.id, question, "Remove", remove)
        else:
            self._confirm(question, "Remove", remove)

    def action_undo(self) -> None:
        view = self.view
        undo = partial(self.app.fleet.undo, view.id, seen=view.card)

        async def add_revert() -> None:
            async with self.app.busy(f"undoing {view.id}"):
                self.app.tell(f"Added {(await undo()).id}. Run it, and then deliver it.", 10)

        if view.card.landing.delivered:
            question = f"{view.id} is delivered to {view.base}. Add a card that reverts it?"
            self._confirm(
                question, "Add a revert card", add_revert, partial(self._effects, view.id)
            )
        else:
            question = (
                f"Undo {view.id}? It leaves the stack, and is cancelled with its work kept. "
                "To bring it back, show the cancelled cards with c, and press R."
            )
            self._confirm_taking_back(view.id, question, "Undo", undo)

    def action_deliver(self) -> None:
        delivery.offer_card(self.app, self.view)

    def _confirm_taking_back(
        self, card_id: str, question: str, verb: str, operation: Callable[[], Awaitable[object]]
    ) -> None:
        take_back = partial(self._take_back, card_id, operation)
        self._confirm(question, verb, take_back, partial(self._effects, card_id))

    async def _take_back(self, card_id: str, operation: Callable[[], Awaitable[object]]) -> None:
        app = self.app
        async with app.busy(f"checking the stack without {card_id}"):
            await operation()

    async def _effects(self, card_id: str) -> str:
        await self.app.import_runner()
        if not (affected := await self.app.fleet.affected_by(card_id)):
            return "No other card is affected."
        lines = [f"  {each.id} {each.effect}" for each in affected]
        return "\n".join([f"This affects {count(len(affected), 'other card')}:", *lines])

    def _needing_a_person(self) -> list[str]:
        """The cards that need a person, with drafts last."""
        waiting = [view for view in self.app.state.cards.values() if view.needs_person]
        return [view.id for view in sorted(waiting, key=lambda view: view.status == "draft")]

    def _confirm(
        self,
        question: str,
        verb: str,
        operation: Callable[[], Awaitable[object]],
        effects: FindEffects | None = None,
    ) -> None:
        app = self.app
        app.push_screen(Confirm(question, verb, lambda: app.perform(operation()), effects))

    async def unsent_comments(self, card: Card) -> str:
        comments = await review.comments_on(self.app.fleet, card)
        return count(len(comments), "comment") if comments else ""

    async def _ask_for_note(self, title: str, about: str) -> None:
        view = self.view
        if unsent := await self.unsent_comments(view.card):
            about = f"This sends your {unsent}. Add a note, if you like."
        effects = partial(self._effects, view.id) if view.card.is_stacked else None
        send = partial(self.send_comments, view)
        self.app.push_screen(Prompt(title, about, send, effects=effects))
