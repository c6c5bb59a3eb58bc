"""The fields that a person fills in for a card, and their values as text."""

import re
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum, auto
from typing import Any

from board.cards import Card, Spec, State
from board.errors import InvalidInput
from board.templates import DEFAULT_PILOTS

# A DIR:ID whose folder may have spaces and commas, or else one word.
_CARD = re.compile(r"[/~.].*?:[\w.-]+(?![^\s,])|[^\s,]+")


class FieldKind(StrEnum):
    LINE = auto()
    TEXT = auto()
    # A list, with one item on each line.
    LINES = auto()
    # One line, or None if that is empty.
    NAME = auto()
    NUMBER = auto()
    FLAG = auto()
    # The ids of cards, or DIR:ID for those of other repositories.
    CARDS = auto()
    FILES = auto()


@dataclass(frozen=True, slots=True)
class CardField:
    name: str
    kind: FieldKind
    label: str
    help: str
    _: KW_ONLY
    # Whether most cards leave it as it is, so that a form may fold it away.
    is_rare: bool = False

    def value_of(self, card: Card | None) -> Any:
        """The card's value for this field. With no card, the default."""
        match self.name:
            case "id":
                return card and card.id
            case "draft":
                return bool(card and card.state is State.DRAFT)
            case "after":
                return card.spec.all_after if card else ()
            case "each" | "pilot":
                return DEFAULT_PILOTS if self.name == "pilot" else None
        return getattr(card.spec if card else Spec(""), self.name)

    def text_of(self, card: Card | None) -> str:
        value = self.value_of(card)
        match self.kind:
            case FieldKind.LINES:
                return "\n".join(value)
            case FieldKind.CARDS:
                return ", ".join(value)
            case FieldKind.FILES:
                return "\n".join(each.name for each in value)
            case FieldKind.FLAG:
                return "yes" if value else "no"
        return "" if value is None else str(value)

    def parse(self, given: Any) -> Any:
        """Turn typed text into the field's value. Other values pass, with lists as tuples."""
        if not isinstance(given, str):
            return tuple(given) if isinstance(given, list) else given
        match self.kind:
            case FieldKind.LINES | FieldKind.FILES:
                return tuple(filter(None, map(str.strip, given.split("\n"))))
            case FieldKind.CARDS:
                return tuple(_CARD.findall(given))
            case FieldKind.NAME:
                return given.strip() or None
            case FieldKind.NUMBER:
                try:
                    return int(given.strip() or self.value_of(None))
                except ValueError:
                    raise InvalidInput(
                        f"{self.label} must be a whole number, not {given[:40]!r}."
                    ) from None
        return given


_ALL = (
    CardField("title", FieldKind.LINE, "Title", "What to do, in one line"),
    CardField("body", FieldKind.TEXT, "Body", "What the agent needs to know"),
    CardField("verify", FieldKind.LINES, "Verify", "Checks that must pass, one on each line"),
    CardField(
        "accept", FieldKind.LINES, "Accept", "What must be true, one on each line", is_rare=True
    ),
    CardField("after", FieldKind.CARDS, "After", "After these cards"),
    CardField("attachments", FieldKind.FILES, "Attach", "Images, PDFs or text files to attach"),
    CardField("touches", FieldKind.LINES, "Touches", "Paths it changes, as globs", is_rare=True),
    CardField("id", FieldKind.NAME, "Id", "Made from the title", is_rare=True),
    CardField("group", FieldKind.NAME, "Group", "A name that cards share", is_rare=True),
    CardField("base", FieldKind.NAME, "Base", "The branch to deliver it to", is_rare=True),
    CardField("priority", FieldKind.NUMBER, "Priority", "Higher starts first", is_rare=True),
    CardField("best_of", FieldKind.NUMBER, "Best of", "How many agents try it", is_rare=True),
    CardField("model", FieldKind.NAME, "Model", "A model in fleet.toml", is_rare=True),
    CardField("agent", FieldKind.NAME, "Agent", "build, plan or a role", is_rare=True),
    CardField(
        "changes_tests", FieldKind.FLAG, "Tests", "It may change what tests expect", is_rare=True
    ),
    CardField("review", FieldKind.FLAG, "Review", "Hold it for my review"),
    CardField("draft", FieldKind.FLAG, "Draft", "Keep it as a draft"),
)
FIELDS = {field.name: field for field in _ALL}
# A form that adds a card may also have these, which make that card a template for a group.
TEMPLATE_FIELDS = {
    "each": CardField("each", FieldKind.NAME, "Each", "A glob: a card for each path, as {item}"),
    "pilot": CardField("pilot", FieldKind.NUMBER, "Pilots", "How many of those go first"),
}

# Every view of a card has a place of its own for these.
_SHOWN_APART = ("title", "body", "id", "base", "draft")


def settings(card: Card) -> Iterator[tuple[CardField, str]]:
    """The fields that differ from their defaults, each with its value as text."""
    for field in _ALL:
        if field.name not in _SHOWN_APART and field.value_of(card) != field.value_of(None):
            yield field, field.text_of(card)
