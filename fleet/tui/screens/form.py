"""The form that adds a card, or edits one."""

from dataclasses import replace
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Input, Label, OptionList, Static, TextArea
from textual.widgets.option_list import Option

from board.cards import Card, Spec, State
from board.errors import InvalidInput
from board.graph import Graph
from fleet.api.live_board import LiveBoard
from fleet.formatting import escape_controls
from fleet.tui import styles
from fleet.tui.dialogs import Dialog


class ParentPicker(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down"),
        Binding("k", "cursor_up"),
        Binding("space", "select"),
    ]


class Tick(Checkbox):
    """A checkbox drawn as [x] or [ ]. Textual's own shows its state only by colour."""

    def render(self) -> Content:
        return _ticked(self.value, self.label.plain).stylize("reverse" if self.has_focus else "")


def _ticked(on: bool, label: str) -> Content:
    return styles.text(f"[{'x' if on else ' '}] {label}", styles.GOOD if on else "")


class CardForm(Dialog):
    AUTO_FOCUS = "#title"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "save")]

    def __init__(self, state: LiveBoard, card: Card | None = None) -> None:
        super().__init__()
        self._state = state
        self._card = card
        self._spec = card.spec if card else Spec("")
        self._parents = list(self._spec.after)
        self._initial: dict[str, Any] = {}

    def compose(self) -> ComposeResult:
        with self.frame(f"Edit {self._card.id}" if self._card else "Add a card") as frame:
            frame.border_subtitle = "tab moves, space picks, ^s saves, esc goes back"
            with Horizontal(id="sides"):
                yield VerticalScroll(*self._fields(), id="fields", can_focus=False)
                with Vertical(id="parents"):
                    yield Label("After these cards")
                    yield Input(placeholder="filter", id="filter", compact=True)
                    yield ParentPicker(compact=True)
            yield Static(classes="complaint")
            with Horizontal(classes="buttons"):
                yield Button("Save", "primary", id="save", compact=True)
                yield Button("Back", compact=True)

    def _fields(self) -> list[Widget]:
        spec, card = self._spec, self._card

        def line(name: str, value: str, hint: str = "", **more: Any) -> Widget:
            return _row(name, Input(escape_controls(value), hint, id=name, compact=True, **more))

        def block(name: str, value: str, hint: str) -> Widget:
            return _row(
                name, TextArea(escape_controls(value), id=name, compact=True, placeholder=hint)
            )

        return [
            line("title", spec.title, "What to do, in one line"),
            block("body", spec.body, "What the agent needs to know"),
            block("verify", "\n".join(spec.verify), "Commands that must pass, one per line"),
            block("touches", "\n".join(spec.touches), "Paths it changes, one glob per line"),
            line(
                "id",
                card.id if card else "",
                "made from the title",
                disabled=bool(card and card.progress.claims),
            ),
            line("base", spec.base or "", escape_controls(self._state.default_base)),
            line("priority", str(spec.priority)),
            line("model", spec.model or "", "default"),
            line("agent", spec.agent or "", "build"),
            Tick("Hold it for my review", spec.review, id="review", compact=True),
            Tick(
                "Keep it as a draft",
                bool(card and card.state is State.DRAFT),
                id="draft",
                compact=True,
            ),
        ]

    def on_mount(self) -> None:
        self._list_parents("")
        self._initial = self._typed()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input.id == "filter":
            self._list_parents(event.value)

    def _list_parents(self, wanted: str) -> None:
        others = (each for each in self._state.cards if not self._card or each != self._card.id)
        options = (Option(self._label(each), each) for each in others)
        picker = self.query_one(ParentPicker).clear_options()
        picker.add_options(
            each for each in options if wanted.casefold() in str(each.prompt).casefold()
        )
        picker.highlighted = 0 if picker.option_count else None

    def _label(self, card_id: str) -> Content:
        view = self._state.cards.get(card_id)
        return _ticked(
            card_id in self._parents, f"{card_id}: {view.card.spec.title if view else 'removed'}"
        )

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        parent = str(event.option.id)
        parents = [each for each in self._parents if each != parent]
        if parent not in self._parents:
            parents.append(parent)
        try:
            self._check_acyclic(parents)
        except InvalidInput as cycle:
            self.show_error(cycle.cause)
        else:
            self._parents = parents
            self.show_error("")
            event.option_list.replace_option_prompt(parent, self._label(parent))

    def _check_acyclic(self, parents: list[str]) -> None:
        if card := self._card:
            edited = replace(card, spec=replace(card.spec, after=tuple(parents)))
            Graph({**self._state.board, card.id: edited}).check_acyclic()

    def _typed(self) -> dict[str, Any]:
        typed: dict[str, Any] = {
            each.id: each.value for each in self.query(Input) if each.id and each.id != "filter"
        }
        typed |= {each.id: each.value for each in self.query(Checkbox) if each.id}
        typed |= {each.id: each.text for each in self.query(TextArea) if each.id}
        return typed | {"after": tuple(self._parents)}

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input.id == "filter":
            self.focus_next()
        else:
            await self.action_save()

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "save":
            await self.action_save()
        else:
            self.action_close()

    @property
    def has_unsaved_input(self) -> bool:
        return self._typed() != self._initial

    async def action_save(self) -> None:
        await self.submit(self._save)

    async def _save(self) -> None:
        """Save only the changed fields, so that edits made elsewhere in the meantime are kept."""
        fleet = self._state.fleet
        changes = {
            name: _parse(name, v) for name, v in self._typed().items() if v != self._initial[name]
        }
        new_id, draft = changes.pop("id", None), changes.pop("draft", None)
        if not self._card:
            await fleet.add(replace(self._spec, **changes), new_id, draft=bool(draft))
            if not changes.get("base") and (elsewhere := await fleet.base_if_not_checked_out()):
                self.app.tell(
                    f"This goes to {elsewhere}, not to the branch that you are on. "
                    "To choose another, press e on the card and set its base.",
                    seconds=10,
                )
            return
        card = await fleet.edit(self._card.id, new_id=new_id, draft=bool(draft), **changes)
        if draft is False and card.state is State.DRAFT:
            await fleet.approve([card.id])


def _row(name: str, field: Widget) -> Widget:
    return Horizontal(Label(name.capitalize()), field, classes=f"row {name}")


def _parse(name: str, typed: Any) -> Any:
    if name in ("verify", "touches"):
        return tuple(filter(None, map(str.strip, typed.split("\n"))))
    if name in ("id", "base", "model", "agent"):
        return typed.strip() or None
    if name != "priority":
        return typed
    try:
        return int(typed or 0)
    except ValueError:
        raise InvalidInput(f"The priority must be a whole number, not {typed!r}.") from None
