"""What a person can do to a card, on any screen that has one selected."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from board.actions import Action
from board.errors import InvalidInput
from fleet.api import performing, review
from fleet.tui.dialogs import Confirm, Prompt
from fleet.tui.operations import bindings_for, in_background, show_result
from fleet.tui.screens.decisions import DecidingPrompt
from fleet.tui.screens.form import CardForm
from fleet.tui.screens.live import LiveScreen
from fleet.views import CardView
from fleet.views.actions import CARD_ACTIONS, ActionView, offered, question


class CardActionsScreen(LiveScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings_for(CARD_ACTIONS, "act_on_card"),
        Binding("n", "next_for_you", "Next", tooltip="Go to the next card that needs you"),
        Binding("plus,equals_sign", "prioritise(1)", "Raise its priority", show=False),
        Binding("minus", "prioritise(-1)", "Lower its priority", show=False),
    ]
    _offered: tuple[CardView | None, dict[Action, ActionView[Action]]] = (None, {})

    @property
    def selected_id(self) -> str | None:
        raise NotImplementedError

    @property
    def shows_diff(self) -> bool:
        return False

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
    def _rows(self) -> dict[Action, ActionView[Action]]:
        """The selected card's actions, cached since Textual checks every key at each redraw."""
        if (view := self.selected) is not self._offered[0]:
            self._offered = view, offered(view) if view else {}
        return self._offered[1]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "act_on_card":
            bound = CARD_ACTIONS[int(str(parameters[0]))]
            # Of the open actions that share a key, the first gets it.
            row = next((each for each in self._rows.values() if each.key == bound.key), None)
            return row is not None and (row.action, row.label) == (bound.action, bound.label)
        if action == "next_for_you":
            return bool(self._needing_a_person())
        return action != "prioritise" or Action.EDIT in self._rows

    def action_next_for_you(self) -> None:
        waiting = self._needing_a_person()
        here = waiting.index(self.selected_id) if self.selected_id in waiting else -1
        self.select(waiting[(here + 1) % len(waiting)])

    def action_prioritise(self, by: int) -> None:
        self.app.perform(self.app.fleet.prioritise(self.view.id, by))

    async def action_act_on_card(self, index: int) -> None:
        app, view, action = self.app, self.view, CARD_ACTIONS[index].action
        if action is Action.EDIT:
            app.push_screen(CardForm(app.state, view.card))
        elif action is not Action.REMOVE or await app.guarded(app.fleet.check_removable([view.id])):
            await self.offer(view, action)

    async def offer(self, view: CardView, action: Action, *, is_shown: bool = False) -> None:
        """Ask the action's question, if it has one, and then perform it."""
        app = self.app
        # A delivery needs no look, so an old look does not stand in its way.
        if action is not Action.DELIVER or self.shows_diff:
            view = replace(view, shown=app.shown.get(view.card.serial))
        if not (row := offered(view).get(action)):
            return
        comments = await review.comments_on(app.fleet, view.card)
        text = question(row, view, len(comments), is_shown=is_shown)
        effects = partial(self.effects, [view], action) if row.has_effects else None
        perform = partial(self.perform, view, action)
        title = f"{row.label} {view.id}"
        if action is Action.ANSWER or action is view.comment_action is Action.REJECT:
            app.push_screen(DecidingPrompt(view, title, text or row.field, perform, effects))
        elif row.field:
            app.push_screen(Prompt(title, text or row.field, perform, effects=effects))
        elif text:
            app.push_screen(Confirm(text, row.label, lambda: app.perform(perform()), effects))
        else:
            app.perform(perform())

    async def perform(self, view: CardView, action: Action, text: str = "") -> None:
        """Perform the action. A slow one goes on in the background, so its dialog can close."""
        app, row = self.app, offered(view)[action]
        operation = partial(performing.on_card, app.fleet, view, action, text)
        activity = row.activity.format(id=view.id)
        if not activity:
            show_result(app, await operation())
        elif action is view.comment_action:
            await review.send_comments(app.fleet, view, text)
            in_background(app, row, activity, partial(app.fleet.rebuild_without, view.card))
        elif row.field and not text.strip():
            raise InvalidInput("The message is empty.", "Write something, or press esc.")
        else:
            in_background(app, row, activity, operation)

    async def effects(self, views: Sequence[CardView], action: Action) -> str:
        await self.app.import_runner()
        return await performing.effects_of_all(self.app.fleet, [view.id for view in views], action)

    def _needing_a_person(self) -> list[str]:
        """The cards that need a person, with drafts last."""
        waiting = [view for view in self.app.state.cards.values() if view.needs_person]
        return [view.id for view in sorted(waiting, key=lambda view: view.status == "draft")]
