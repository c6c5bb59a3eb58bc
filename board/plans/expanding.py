"""Replaces each card of a plan that has `each` by the cards that it stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from board.cards import Card, Cards
from board.errors import InvalidInput
from board.plans.document import PlanError
from board.plans.reading import Plan, PlanEntry, check_count

_FILLED = ("title", "body", "verify", "accept", "touches", "group")


def expand(plan: Plan, board: Cards, tracked: Mapping[str | None, Sequence[str]]) -> Plan:
    """`tracked` has the files of each base. To wait for a template is to wait for all its cards."""
    board, entries, groups = dict(board), list[PlanEntry](), dict[str, list[str]]()
    for entry in plan.entries:
        if not (template := entry.card.template()):
            entries.append(entry)
            continue
        try:
            cards = template.cards(board, tracked.get(template.spec.base, ()))
        except InvalidInput as error:
            raise PlanError(entry.place, error.cause, error.fix) from None
        board |= {card.id: card for card in cards}
        entries += [_entry_for(card, entry) for card in cards]
        check_count(entries)
        for name in filter(None, (template.id, template.spec.title)):
            groups[name.casefold()] = [card.id for card in cards]
    return replace(plan, entries=[_waiting_for(groups, each) for each in entries])


def _entry_for(card: Card, template: PlanEntry) -> PlanEntry:
    filled = {name: getattr(card.spec, name) for name in _FILLED}
    filled |= {name: list(value) for name, value in filled.items() if isinstance(value, tuple)}
    written = template.card.model_copy(update={**filled, "id": card.id, "each": None})
    return replace(template, card=written, made=card)


def _waiting_for(groups: Mapping[str, list[str]], entry: PlanEntry) -> PlanEntry:
    after = [each for name in entry.card.after for each in groups.get(name.casefold(), [name])]
    if after == entry.card.after:
        return entry
    return replace(entry, card=entry.card.model_copy(update={"after": after}))
