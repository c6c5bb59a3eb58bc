"""`--each`: one card as a template for a group, with a card for each path or line. No I/O."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from board import globs, ids
from board.cards import Card, Cards, Spec, State
from board.errors import InvalidInput
from board.groups import by_group
from board.placeholder import PLACEHOLDER, in_command, in_glob, in_text

MAX_ITEMS = 5000
DEFAULT_PILOTS = 1
_ITEM_CHARS_IN_AN_ID = 32
_WITH_PREPOSITION = re.compile(rf"(\b(for|from|in|of|on|to) +)?{PLACEHOLDER.pattern}")


@dataclass(frozen=True, slots=True)
class Template:
    spec: Spec
    # A glob of tracked paths, or the items themselves.
    each: str | Sequence[str]
    pilots: int = DEFAULT_PILOTS
    # What the cards' ids start with. By default that is the group's name.
    id: str | None = None
    draft: bool = False

    def cards(self, board: Cards, tracked: Sequence[str]) -> list[Card]:
        """A card for each item, pilots first. One that the board has already keeps its id."""
        self._check()
        items, group = self._items(tracked), self._group(board)
        known = {c.item: c for c in by_group(board).get(group.lower(), ()) if c.item}
        allocator, cards = ids.IdAllocator(board), []
        for place, item in enumerate(items):
            spec = replace(self._filled(item), group=group)
            if card := known.get(item):
                cards.append(replace(card, spec=spec))
                continue
            is_pilot = not known and place < self.pilots
            card = Card(
                allocator.like(_id_for(self.id or group, item)),
                spec,
                State.DRAFT if self.draft else State.QUEUED,
                item=item,
                is_pilot=is_pilot,
                is_follower=self.pilots > 0 and not is_pilot,
            )
            cards.append(card)
        return sorted(cards, key=lambda card: not card.is_pilot)

    def missing(self, board: Cards, tracked: Sequence[str]) -> list[Card]:
        """Those of its cards that the board does not have."""
        cards = self.cards(board, tracked)
        group = str(cards[0].spec.group)
        if other := self._other_task(by_group(board).get(group.lower(), ())):
            raise InvalidInput(
                f"The group {group!r} was made from another title: {other.spec.title}",
                "Give that title to add the cards that it lacks, or name another group.",
            )
        return [card for card in cards if card.id not in board]

    def _check(self) -> None:
        self.spec.check()
        if self.id is not None:
            ids.check_id(self.id)
        if self.pilots < 0:
            raise InvalidInput(f"A group cannot have {self.pilots} pilots.", "Give 0 or more.")
        if not PLACEHOLDER.search(f"{self.spec.title} {self.spec.body}"):
            raise InvalidInput(
                "Neither the title nor the body has {item}, so all cards would have the same task.",
                'Write {item} where each path or line belongs, as in "Port {item}".',
            )

    def _items(self, tracked: Sequence[str]) -> list[str]:
        if isinstance(self.each, str):
            items, what = _matching(self.each, tracked), f"The pattern {self.each[:200]!r} matches"
            fix = "It is matched from the repository's root, against what is committed on the base."
        else:
            items, what = [each.strip() for each in self.each if each.strip()], "The list has"
            fix = "Give one item on each line."
        if not (items := list(dict.fromkeys(items))):
            raise InvalidInput(f"{what} nothing.", fix)
        if len(items) > MAX_ITEMS:
            raise InvalidInput(
                f"{what} {len(items):,} items, and the limit is {MAX_ITEMS:,}.",
                "Narrow it, or add it in parts.",
            )
        return items

    def _group(self, board: Cards) -> str:
        """Without a name of its own, it is named after its title, which another may resemble."""
        if name := self.spec.group or self.id:
            return name
        others = (name for name, group in by_group(board).items() if self._other_task(group))
        return ids.IdAllocator(others).name(_WITH_PREPOSITION.sub(" ", self.spec.title))

    def _other_task(self, group: Iterable[Card]) -> Card | None:
        """One of the group's cards, if they were all made from another title."""
        made = [card for card in group if card.item]
        is_ours = any(card.spec.title == self._title(str(card.item)) for card in made)
        return made[0] if made and not is_ours else None

    def _title(self, item: str) -> str:
        return in_text(self.spec.title, " ".join(item.splitlines())).strip()

    def _filled(self, item: str) -> Spec:
        spec, is_path = self.spec, isinstance(self.each, str)
        argument = f"./{item}" if is_path and item.startswith("-") else item  # or it is an option
        spec = replace(
            spec,
            title=self._title(item),
            body=in_text(spec.body, item),
            accept=tuple(in_text(each, item) for each in spec.accept),
            verify=tuple(in_command(each, argument) for each in spec.verify),
            touches=tuple(in_glob(each, item) for each in spec.touches),
        )
        try:
            spec.check()
        except InvalidInput as error:
            raise InvalidInput(f"With the item {item[:80]!r}: {error.cause}", error.fix) from None
        return spec


def _matching(pattern: str, tracked: Sequence[str]) -> list[str]:
    """The files that the glob covers, or if it ends in a slash the folders that it names."""
    if not pattern.strip():
        return []
    if not pattern.endswith("/"):
        return [path for path in tracked if globs.covers([pattern], path)]
    folders = {str(each) for path in tracked for each in PurePosixPath(path).parents[:-1]}
    covered = {each for each in folders if globs.covers([pattern], each)}
    return sorted(each for each in covered if each.rpartition("/")[0] not in covered)


def _id_for(start: str, item: str) -> str:
    """The end of a path says most about it."""
    parts = item.lower().replace(".", "-").strip("/").split("/")
    while len(parts) > 1 and len("-".join(parts)) > _ITEM_CHARS_IN_AN_ID:
        del parts[0]
    words = ids.as_id("-".join(parts)[:_ITEM_CHARS_IN_AN_ID])
    return f"{ids.as_id(start[: ids.SLUG_LENGTH].replace('.', '-'))}-{words or 'item'}"
