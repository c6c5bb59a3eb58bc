"""Turns a backlog's items, with their parts and their statuses, into the cards of a plan."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from board.cards import MAX_TITLE_CHARS
from board.plans.backlogs import Item, ItemState, sections
from board.plans.omissions import Omissions

_LEFT_OUT = {ItemState.DONE: "Left out, as done", ItemState.DROPPED: "Left out, as cancelled"}
_MAX_LEVELS = 20


def flatten(items: Sequence[Item], omissions: Omissions) -> tuple[list[Item], list[Item]]:
    """The items that become cards, and those that have ended."""
    by_id = {item.id.casefold(): item for item in items}
    ended = {item.id: item for item in items if item.status in _LEFT_OUT}
    parts: defaultdict[str, list[Item]] = defaultdict(list)
    for item in items:
        if parent := by_id.get((item.parent or "").casefold()):
            parts[parent.id].append(item)

    def cards_for(name: str, level: int = 0) -> Iterator[str]:
        """To wait for a group is to wait for its parts."""
        item = by_id.get(name.casefold())
        if not (item and item.is_group and parts[item.id]):
            yield item.id if item else name
        elif level < _MAX_LEVELS:
            yield from (each for part in parts[item.id] for each in cards_for(part.id, level + 1))

    cards = []
    for item in items:
        if item.id in ended:
            omissions.add(_LEFT_OUT[item.status], item.id)
        elif item.is_group and parts[item.id]:
            omissions.add("Epics, which are named in the cards of their parts", item.id)
        else:
            above = list(_ancestors(item, by_id))
            family = {each.id for other in above for each in (other, *parts[other.id])}
            inherited = (c for other in above for name in other.after for c in cards_for(name))
            own = (
                c
                for name in [*item.after, *(p.id for p in parts[item.id])]
                for c in cards_for(name)
            )
            # A part cannot wait for the whole, which waits for it.
            whole = {item.id, *(each.id for each in above)}
            after = [
                *(c for c in own if c not in whole),
                *(c for c in inherited if c not in family),
            ]
            cards.append(_card(item, after, above))
    omissions.add("Added as drafts", *(each.id for each in cards if each.status is ItemState.HELD))
    return cards, [_card(each, [], list(_ancestors(each, by_id))) for each in ended.values()]


def _ancestors(item: Item, by_id: dict[str, Item]) -> Iterator[Item]:
    for _ in range(_MAX_LEVELS):
        if not (parent := by_id.get((item.parent or "").casefold())):
            return
        yield (item := parent)


def _card(item: Item, after: list[str], above: Sequence[Item]) -> Item:
    title = " ".join(item.title.split())
    whole_title = title if len(title) > MAX_TITLE_CHARS else ""
    context = f"{above[0].title}\n{above[0].body}" if above else ""
    body = sections(("", whole_title), ("", item.body), ("It is a part of", context))
    after = list(dict.fromkeys(after))
    return Item(
        item.id, title[:MAX_TITLE_CHARS], item.place, body, item.status, item.priority, after
    )
