"""Parses a plan in any supported format, and validates its cards."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from pydantic import ValidationError

from board.cards import Card, Spec
from board.errors import InvalidInput, did_you_mean
from board.ids import check_id
from board.pasted_text import parse_pasted
from board.plans.backlogs import BacklogFile, Beside, Item, ItemState, nothing_beside
from board.plans.backlogs.detection import read_backlog
from board.plans.backlogs.flattening import flatten
from board.plans.document import MAX_CARDS, MAX_CHARS, MAX_DEPTH, PlanError, Table, key_of, too_deep
from board.plans.from_checklist import ITEM, Checkbox, read_checklist
from board.plans.from_table import has_header, read_table
from board.plans.from_yaml import read_yaml
from board.plans.model import PlanCard, PlanFile
from board.plans.omissions import Omissions
from board.toml_limits import check_toml_limits

_YAML_CARD = re.compile(
    rf"^cards:|^- +(\{{ *)?(id|title):|\A\s*(- +)?({'|'.join(PlanCard.model_fields)}):",
    re.MULTILINE | re.IGNORECASE,
)
_TOML_CARD = re.compile(r"^(\[\[\s*cards\s*\]\]|cards\s*=)", re.MULTILINE | re.IGNORECASE)
_TEXT_KEYS = ("title", "body")
_BACKLOG_KEYS = (*_TEXT_KEYS, "after", "priority")
_Reader = Callable[[str, Omissions], object]
# An issue from `gh issue list` may have keys that a card does not, but it never has these.
_NON_ISSUE_KEYS = PlanCard.model_fields.keys() - {"id", "title", "body"}


@dataclass(frozen=True, slots=True)
class PlanEntry:
    # For messages: its line, or its number in the file.
    place: str
    card: PlanCard
    # The only keys that its format has. None if it has all.
    keys: Collection[str] | None = None
    # The card that a template has made for it, with the id that it has or will have on the board.
    made: Card | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    brief: str | None
    entries: Sequence[PlanEntry]
    omissions: Omissions = field(default_factory=Omissions)
    # For another tool's backlog: its name, and the items that are done or cancelled, by their ids.
    tool: str | None = None
    ended: Mapping[str, Spec] = field(default_factory=dict)


def read_plan(
    text: str, suffix: str = "", path: PurePath | None = None, beside: Beside = nothing_beside
) -> Plan:
    """Without a known suffix, the format is detected from the text."""
    if len(text) > MAX_CHARS:
        raise too_large()
    suffix = suffix.lower()

    def read(text: str) -> Plan:
        source = BacklogFile(text, path or PurePath(), Omissions(), beside)
        is_known = suffix in _READERS
        if (is_known or not _is_own_format(text)) and (
            backlog := read_backlog(source, suffix if is_known else None)
        ):
            return plan_of(*backlog, source.omissions)
        return _plan(_READERS.get(suffix, _read_any)(text, source.omissions), source.omissions)

    try:
        return parse_pasted(text, read, PlanError)
    except RecursionError:
        raise too_deep() from None


def plan_of(tool: str, items: Sequence[Item], omissions: Omissions) -> Plan:
    check_count(items)
    cards, ended = flatten(items, omissions)
    entries = [
        _checked(
            item.place,
            {key: getattr(item, key) for key in ("id", *_BACKLOG_KEYS)}
            | {"draft": item.status is ItemState.HELD},
            _BACKLOG_KEYS,
        )
        for item in cards
    ]
    return Plan(
        None, entries, omissions, tool, {each.id: Spec(each.title, each.body) for each in ended}
    )


def _plan(document: object, omissions: Omissions) -> Plan:
    brief, cards = _brief_and_cards(document)
    check_count(cards)
    entries = (_entry(number, card, omissions) for number, card in enumerate(cards, start=1))
    return Plan(brief, list(filter(None, entries)), omissions)


def check_count(cards: Sequence[object]) -> None:
    if len(cards) > MAX_CARDS:
        raise PlanError(
            None, f"It has over {MAX_CARDS:,} cards.", "Split it, or drop what is done."
        )


def _is_own_format(text: str) -> bool:
    """Whether it is a TOML or YAML plan. Markdown's front matter does not count."""
    has_front_matter = re.match(r"\s*---\s*\n.*?\n---", text[:100_000], re.DOTALL)
    return bool(_TOML_CARD.search(text) or (_YAML_CARD.search(text) and not has_front_matter))


def too_large() -> PlanError:
    return PlanError(
        None, f"It is over {MAX_CHARS // 10**6} MB.", "Is it the right file? If so, split it."
    )


def _read_json(text: str, _: Omissions) -> object:
    def table(pairs: list[tuple[str, object]]) -> Table:
        if len(found := Table(pairs)) < len(pairs):
            raise PlanError(None, f"A key is given twice in {str(pairs)[:80]}.", "Keep one.")
        return found

    try:
        return json.loads(
            text, parse_float=str, parse_int=str, object_pairs_hook=table, strict=False
        )
    except json.JSONDecodeError as error:
        fix = "Text takes straight double quotes, and no comma follows the last item."
        raise PlanError(error.lineno, f"This is not valid JSON ({error.msg}).", fix) from None


def _read_toml(text: str, _: Omissions) -> object:
    check_toml_limits(text, MAX_DEPTH)
    try:
        return tomllib.loads(text, parse_float=str)
    except ValueError as error:
        fix = "Begin each card with [[cards]], and put straight quotes around text."
        raise PlanError(None, f"This is not valid TOML: {error}.", fix) from None


def _read_any(text: str, omissions: Omissions) -> object:
    return _reader_for(text)(text, omissions)


def _reader_for(text: str) -> _Reader:
    if _TOML_CARD.search(text):
        return _read_toml
    if re.match(r'\s*(\[\s*)?(\{\s*"|\]\s*$)', text):
        return _read_json
    if _YAML_CARD.search(text):
        return read_yaml
    # A table's cell may hold a checklist, and a checklist's body a table.
    if (item := ITEM.search(text)) and not has_header(text[: item.start()]):
        return read_checklist
    return read_table if has_header(text) else read_yaml


_READERS: dict[str, _Reader] = {
    ".yaml": read_yaml,
    ".yml": read_yaml,
    ".json": _read_json,
    ".toml": _read_toml,
    ".csv": read_table,
    ".tsv": read_table,
    ".md": read_checklist,
    ".markdown": read_checklist,
}


def _brief_and_cards(document: object) -> tuple[str | None, list[object]]:
    if isinstance(document, list):
        return None, document
    top = _fields(document, None) if isinstance(document, dict) else {}
    if "title" in top and "cards" not in top:
        return None, [document]
    top.pop("$schema", None)
    if not top and not isinstance(document, dict):
        raise PlanError(None, "It holds no plan.", "A plan is a list of cards, each with a title.")
    cards = top.pop("cards", [])
    try:
        brief = PlanFile.model_validate({**top, "cards": []}).brief
    except ValidationError as error:
        raise _to_plan_error(error, None, list(PlanFile.model_fields)) from None
    return brief, cards if isinstance(cards, list) else [cards]


def _entry(number: int, given: object, omissions: Omissions) -> PlanEntry | None:
    """None for an issue that is closed."""
    line = given.line if isinstance(given, Table) else None
    place = f"line {line}" if line else f"card {number}"
    if not isinstance(given, dict | str):
        raise PlanError(
            place, "This is not a card.", "A card has a title, and other keys beside it."
        )
    fields = {"title": given} if isinstance(given, str) else _fields(given, place)
    if "number" in fields and _NON_ISSUE_KEYS.isdisjoint(fields):
        issue = {key: fields[key] for key in _TEXT_KEYS if key in fields}
        name = f"issue-{fields['number']}"
        if str(fields.get("state")).lower() == "closed":
            omissions.add("Left out, as done", name)
            return None
        unused = (key for key in fields if key not in ("number", "state", *issue))
        omissions.add("Fields that cards do not have", *unused)
        return _checked(place, {"id": name, **issue}, _TEXT_KEYS)
    return _checked(place, dict(fields), _TEXT_KEYS if isinstance(given, Checkbox) else None)


def _checked(place: str, fields: dict[str, object], keys: Collection[str] | None) -> PlanEntry:
    if isinstance(body := fields.get("body"), str):
        fields["body"] = body.replace("\r\n", "\n").rstrip()
    try:
        card = PlanCard.model_validate(fields)
        card.spec(()).check()
        if card.id is not None:
            check_id(card.id)
    except ValidationError as error:
        raise _to_plan_error(error, place, list(PlanCard.model_fields)) from None
    except InvalidInput as error:
        raise PlanError(place, error.cause, error.fix) from None
    if card.each is None and "pilot" in fields:
        raise PlanError(
            place, "Only a card with `each` has pilots.", "Add `each`, or drop `pilot`."
        )
    if card.each is not None and card.every:
        raise PlanError(place, "A card with `each` cannot recur.", "Drop `each` or `every`.")
    return PlanEntry(place, card, keys)


def _fields(table: dict[str, object], place: str | None) -> dict[str, object]:
    """Normalise the keys, and drop empty values."""
    if len({key_of(key) for key in table}) < len(table):
        raise PlanError(place, "A key is given twice, in two spellings.", "Keep one.")
    return {key_of(key): value for key, value in table.items() if value not in (None, "")}


def _to_plan_error(error: ValidationError, place: str | None, keys: list[str]) -> PlanError:
    # A mistyped key also makes the right key missing. The typo is the more useful error.
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = str(first["loc"][0])[:60] if first["loc"] else "A key"
    if first["type"] == "extra_forbidden":
        fix = f"{did_you_mean(key, keys)}The keys are: {', '.join(keys)}."
        return PlanError(place, f"There is no key {key!r}.", fix)
    if first["type"] == "missing":
        return PlanError(place, f"This card has no {key}.", "Say in a line what it is to do.")
    problem = (
        first["msg"]
        .removeprefix("Value error, ")
        .partition(", unable")[0]
        .replace("Input should", "It must")
    )
    quotes = " If it holds `: `, put quotes around it." if isinstance(first["input"], dict) else ""
    return PlanError(place, f"{key} is wrong: {str(first['input'])[:60]}", f"{problem}.{quotes}")
