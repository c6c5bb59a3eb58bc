"""Which cards an action is for. It takes all of them or none."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from board.actions import Action, in_group, require
from board.cards import Card, Work
from board.errors import InvalidInput, Refused
from board.groups import members
from board.store.reader import Reader
from fleet.views import CardView


@dataclass(frozen=True, slots=True)
class Group:
    """Stands for those cards of the group to which an action applies."""

    name: str


# A view stands for the card as a person saw it. Their decision must not apply to a later request.
Which = Sequence[str | CardView] | Group
# Raises if the action cannot take the card. It also gets the work that the person was shown.
Check = Callable[[Card, Work | None], Awaitable[None]]


def which_of(ids: Sequence[str] | None, group: str | None) -> Sequence[str] | Group:
    """What a command was given: ids, or a group."""
    if bool(ids) == (group is not None):
        raise InvalidInput("Say which cards.", "Give either their ids, or a group.")
    return ids or Group(str(group))


async def choose(
    board: Reader, which: Which, action: Action, check: Check | None = None
) -> list[Card]:
    """The cards, each once. Raises one error that names all that the action cannot take.

    `check` takes the place of the action's own rule.
    """
    named = await _named(board, which, action)
    cards: dict[str, Card] = {}
    errors: list[InvalidInput | Refused] = []
    for each in named:
        try:
            card = await board.card(each if isinstance(each, str) else each.id)
            if not isinstance(each, str):
                check_version(card, each.card.version)
            if not check:
                require(card, action)
            elif card.id not in cards:
                await check(card, None if isinstance(each, str) else each.shown)
            cards[card.id] = card
        except (InvalidInput, Refused) as error:
            errors.append(error)
    if errors:
        raise errors[0] if len(named) == 1 else _together(errors, len(named))
    return list(cards.values())


async def look_up(board: Reader, which: Which, action: Action) -> list[Card]:
    """Those of the cards that exist, whether or not the action can take them."""
    ids = [
        each if isinstance(each, str) else each.id for each in await _named(board, which, action)
    ]
    return list({card.id: card for each in ids if (card := await board.find(each))}.values())


def check_version(card: Card, version: str) -> None:
    if card.version != version:
        raise Refused(f"Card {card.id!r} has moved on since you looked.", "Look at it again.")


async def _named(board: Reader, which: Which, action: Action) -> Sequence[str | CardView]:
    if not isinstance(which, Group):
        return [which] if isinstance(which, str) else which
    cards = await board.cards()
    if found := in_group(members(cards, which.name), action, cards):
        return [card.id for card in found]
    raise Refused(
        f"The group {which.name!r} has no card to {action}.",
        f"`fleet list --group {which.name}` shows where each stands.",
    )


def _together(errors: Sequence[InvalidInput | Refused], total: int) -> InvalidInput | Refused:
    kind = InvalidInput if any(isinstance(each, InvalidInput) for each in errors) else Refused
    lines = "".join(f"\n  {each.cause} {each.fix}" for each in errors)
    return kind(
        f"Nothing was changed, because of {len(errors)} of the {total} cards:{lines}",
        "Deal with those first, or name only the others.",
    )
