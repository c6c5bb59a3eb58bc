"""Marks several cards, so that one key acts on all of them."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from board.actions import Action
from board.errors import InvalidInput
from board.groups import group_of
from fleet.api import performing
from fleet.formatting import count, listed
from fleet.tui.dialogs import Confirm, Prompt
from fleet.tui.operations import in_background
from fleet.tui.screens.card_actions import CardActionsScreen
from fleet.views import CardView
from fleet.views.actions import CARD_ACTIONS, FOR_ANY_CARD, FOR_MANY, question_on_many


class MarkingScreen(CardActionsScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "mark", "Mark the card, to act on several at once", show=False),
        Binding("asterisk", "mark_alike", "Mark its group's cards in the same stage", show=False),
    ]
    # By their serials, so that a mark does not pass to a new card with a removed one's id.
    marks: frozenset[int] = frozenset()

    @property
    def marked(self) -> list[CardView]:
        views = self.app.state.cards.values() if self.marks else ()
        return [view for view in views if view.card.serial in self.marks]

    def mark(self, serials: frozenset[int]) -> None:
        self.marks = serials
        self.redraw()
        self.refresh_bindings()

    def action_mark(self) -> None:
        self.mark(self.marks ^ {self.view.card.serial})

    def action_mark_alike(self) -> None:
        kind, views = (group_of(self.view.card), self.view.stage), self.app.state.cards.values()
        self.mark(
            self.marks | {v.card.serial for v in views if (group_of(v.card), v.stage) == kind}
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("mark", "mark_alike"):
            return self.selected is not None
        if action == "act_on_card" and self.marks:
            row = CARD_ACTIONS[int(str(parameters[0]))]
            if marked := self.marked:
                is_plain = row.action in FOR_MANY and row.label == FOR_ANY_CARD[row.action].label
                return is_plain and any(row.action in view.actions for view in marked)
        return super().check_action(action, parameters)

    async def action_act_on_card(self, index: int) -> None:
        if views := self.marked:
            self._offer_on(views, CARD_ACTIONS[index].action)
        else:
            await super().action_act_on_card(index)

    def _offer_on(self, views: list[CardView], action: Action) -> None:
        app, row = self.app, FOR_ANY_CARD[action]
        if row.action is not Action.DELIVER:
            views = [replace(view, shown=app.shown.get(view.card.serial)) for view in views]

        async def act(text: str) -> performing.ActionResult:
            result = await performing.on_cards(app.fleet, views, row.action, text)
            self.mark(self.marks - {view.card.serial for view in views})
            return result

        def start(text: str = "") -> None:
            ids = listed([view.id for view in views], 3)
            in_background(app, row, f"{row.label.lower()}: {ids}", partial(act, text))

        async def start_with(text: str) -> None:
            if not text.strip():
                raise InvalidInput("The message is empty.", "Write something, or press esc.")
            start(text)

        question, verb = question_on_many(row.action, views), FOR_MANY[row.action]
        moves = row.action in (Action.REJECT, Action.UNDO, Action.REMOVE, Action.DELIVER)
        effects = partial(self.effects, views, row.action) if moves else None
        if row.field:
            title = f"{verb} {count(len(views), 'card')}"
            app.push_screen(
                Prompt(title, f"{question}\n\n{row.field}", start_with, effects=effects)
            )
        else:
            app.push_screen(Confirm(question, verb, start, effects))
