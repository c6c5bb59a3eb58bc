"""What a plan may hold, declared once. Its JSON Schema is derived from this."""

import re
from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from board.cards import MAX_FORKS, PRIORITIES, Spec
from board.schedules import check_cron
from board.templates import DEFAULT_PILOTS, Template


def _text(value: object) -> object:
    return str(value) if type(value) is int else value


def _storable(text: str) -> str:
    if re.search(r"[\0\ud800-\udfff]", text):
        raise ValueError("It holds a NUL or half of a character. Give it as UTF-8 text")
    return text


def _listing(separators: str | None) -> Callable[[object], object]:
    def as_list(value: object) -> object:
        if isinstance(value, list):
            return [_text(each) for each in value]
        if isinstance(value := _text(value), str):
            parts = re.split(separators, value) if separators else [value]
            return [part.strip() for part in parts if part.strip()]
        return value

    return as_list


def _flag(value: object) -> object:
    """Spreadsheets tick a cell with an x."""
    return True if value in ("x", "X") else value


Text = Annotated[str, BeforeValidator(_text, json_schema_input_type=str | int)]
Flag = Annotated[bool, BeforeValidator(_flag)]
_One = str | int
Names = Annotated[
    list[str], BeforeValidator(_listing(r"[,;\n]"), json_schema_input_type=_One | list[_One])
]
# A script of several lines is one command.
Commands = Annotated[
    list[str], BeforeValidator(_listing(None), json_schema_input_type=str | list[str])
]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class PlanCard(_Strict):
    id: Text | None = None
    """By default made from the title. A second import then finds the card by its title."""
    title: Text
    body: Text = ""
    """What the agent needs to know."""
    after: Names = []
    """The ids or titles of cards that must land first, or DIR:ID for another repository's."""
    verify: Commands = []
    """Commands that must succeed before the card lands."""
    accept: Commands = []
    """Criteria. The agent must say of each which test shows it, or that it is not done."""
    changes_tests: Flag = False
    """The card may change what tests expect."""
    touches: Names = []
    """Globs of the paths that the card changes. Overlapping cards take turns."""
    group: Text | None = None
    """A name for cards that are steered and reviewed together."""
    each: Text | list[Text] | None = None
    """A glob of tracked paths, or a list. Adds a card for each, with it in place of {item}."""
    pilot: Annotated[int, Field(ge=0)] = DEFAULT_PILOTS
    """With `each`: how many cards go first, for the others to learn from."""
    priority: Annotated[int, Field(ge=PRIORITIES.start, lt=PRIORITIES.stop)] = 0
    """Higher starts first."""
    model: Text | None = None
    """A [models.NAME] of fleet.toml."""
    agent: Text | None = None
    """An [agents.NAME] of fleet.toml, or the preset of an external agent."""
    best_of: Annotated[int, Field(ge=1, le=MAX_FORKS)] = 1
    """How many agents work on the card at once. One result is kept."""
    base: Text | None = None
    """The branch that the card is delivered to. By default the board's base."""
    review: Flag = False
    """Hold the card for a person's review before it lands."""
    draft: Flag = False
    """Add the card as a draft. A later import does not undo an approval."""
    every: Annotated[Text, AfterValidator(check_cron)] | None = None
    """A cron line, in local time. Each time, a new card with the date in its id is added."""

    def spec(self, after: tuple[str, ...]) -> Spec:
        given = self.model_dump(exclude={"id", "draft", "every", "each", "pilot"})
        given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
        given |= {"after": after, "title": self.title.strip()}
        return Spec(**given)

    def template(self) -> Template | None:
        if self.each is None:
            return None
        return Template(self.spec(()), self.each, self.pilot, self.id, self.draft)


class PlanFile(_Strict):
    brief: Annotated[Text, AfterValidator(_storable)] | None = None
    """Context that the agents of all cards are given."""
    cards: list[PlanCard]
