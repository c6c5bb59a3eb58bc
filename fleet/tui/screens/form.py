"""The form that adds a card, or edits one."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Input, Label, OptionList, Static, TextArea
from textual.widgets.option_list import Option

from board.cards import MAX_ATTACHMENT_BYTES, Attachment, Card
from board.errors import InvalidInput
from board.graph import Graph
from fleet.api import links, performing, templates
from fleet.api.live_board import LiveBoard
from fleet.formatting import count, escape_controls
from fleet.tui import styles
from fleet.tui.dialogs import Dialog
from fleet.views.fields import FIELDS, TEMPLATE_FIELDS, CardField, FieldKind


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


def _with_template_fields() -> dict[str, CardField]:
    """They stand beside the group, which they fill."""
    fields = list(FIELDS.items())
    place = list(FIELDS).index("group")
    return dict([*fields[:place], *TEMPLATE_FIELDS.items(), *fields[place:]])


class CardForm(Dialog):
    AUTO_FOCUS = "#title"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "save")]

    def __init__(self, state: LiveBoard, card: Card | None = None) -> None:
        super().__init__()
        self._state = state
        self._card = card
        self._parents = list(card.spec.all_after if card else ())
        self._fields = FIELDS if card else _with_template_fields()
        self._initial: dict[str, Any] = {}

    def compose(self) -> ComposeResult:
        with self.frame(f"Edit {self._card.id}" if self._card else "Add a card") as frame:
            frame.border_subtitle = "tab moves, space picks, ^s saves, esc goes back"
            with Horizontal(id="sides"):
                rows = (self._row(each) for each in self._fields.values() if each.name != "after")
                yield VerticalScroll(*rows, id="fields", can_focus=False)
                with Vertical(id="parents"):
                    yield Label(FIELDS["after"].help)
                    yield Input(placeholder="filter", id="filter", compact=True)
                    yield ParentPicker(compact=True)
            yield Static(classes="complaint")
            with Horizontal(classes="buttons"):
                yield Button("Save", "primary", id="save", compact=True)
                yield Button("Back", compact=True)

    def _row(self, field: CardField) -> Widget:
        card, name = self._card, field.name
        if field.kind is FieldKind.FLAG:
            return Tick(field.help, field.value_of(card), id=name, compact=True)
        text = escape_controls(field.text_of(card))
        hint = escape_controls(self._state.default_base) if name == "base" else field.help
        if field.kind in (FieldKind.TEXT, FieldKind.LINES, FieldKind.FILES):
            hint = "Paths of images, PDFs or text files" if field.kind is FieldKind.FILES else hint
            box: Widget = TextArea(text, id=name, compact=True, placeholder=hint)
        else:
            box = Input(text, hint, id=name, compact=True)
        box.disabled = bool(name == "id" and card and card.progress.claims)
        return Horizontal(Label(field.label), box, classes=f"row {field.kind}")

    def on_mount(self) -> None:
        self._list_parents("")
        self._initial = self._typed()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input.id == "filter":
            self._list_parents(event.value)

    def _list_parents(self, wanted: str) -> None:
        others = (each for each in self._state.cards if not self._card or each != self._card.id)
        typed = [wanted] if links.as_link(wanted, self._state.fleet.folder) else []
        elsewhere = dict.fromkeys(each for each in (*self._parents, *typed) if ":" in each)
        options = (Option(self._label(each), each) for each in (*others, *elsewhere))
        picker = self.query_one(ParentPicker).clear_options()
        picker.add_options(
            each for each in options if wanted.casefold() in str(each.prompt).casefold()
        )
        picker.highlighted = 0 if picker.option_count else None

    def _label(self, card_id: str) -> Content:
        view = self._state.cards.get(card_id)
        title = view.card.spec.title if view else "elsewhere" if ":" in card_id else "removed"
        return _ticked(card_id in self._parents, f"{card_id}: {title}")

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
            here = tuple(each for each in parents if ":" not in each)
            edited = replace(card, spec=replace(card.spec, after=here))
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
        typed = {name: each for name, each in self._typed().items() if each != self._initial[name]}
        changes = {name: self._fields[name].parse(each) for name, each in typed.items()}
        if "attachments" in changes:
            changes["attachments"] = await asyncio.to_thread(self._files_of, changes["attachments"])
        if changes.get("each"):
            added = await templates.add_from_fields(fleet, changes)
            self.app.tell(f"Added {count(len(added), 'card')}.")
        else:
            await performing.save(
                fleet, self._card, {k: changes[k] for k in FIELDS.keys() & changes}
            )
        if self._card or changes.get("base"):
            return
        if elsewhere := await fleet.base_if_not_checked_out():
            self.app.tell(
                f"This goes to {elsewhere}, not to the branch that you are on. "
                "To choose another, press e on the card and set its base.",
                seconds=10,
            )

    def _files_of(self, lines: tuple[str, ...]) -> tuple[Attachment, ...]:
        """The attachments. Each line names one that the card has, or the path of a new one."""
        unused = list(self._card.spec.attachments if self._card else ())
        attached = []
        for line in lines:
            if kept := next((each for each in unused if escape_controls(each.name) == line), None):
                unused.remove(kept)
            attached.append(kept or self._state.fleet.attachment(Path(line).name, _read(line)))
        return tuple(attached)


def _read(line: str) -> bytes:
    try:
        if (path := Path(line).expanduser()).is_file():
            with path.open("rb") as file:
                return file.read(MAX_ATTACHMENT_BYTES + 1)
    except (OSError, RuntimeError) as error:  # the second is for an unknown user's home
        raise InvalidInput(f"Cannot read {line}: {error}.", "Check the path.") from None
    raise InvalidInput(f"There is no file {line}.", "Give one path on each line.")
