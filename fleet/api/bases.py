"""Which branch each card goes to. That never changes, or differs from the checkout, in silence."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from board.cards import Card, Cards, State
from board.errors import FleetError, InvalidInput, did_you_mean
from board.graph import Graph
from board.store import Transaction
from board.store.facts import Fact
from board.store.reader import Reader
from fleet.git.base import DETACHED, Base, checked_out_branch
from fleet.git.integration import recorded_base
from fleet.project import Project


async def default_base(project: Project, store: Reader) -> str:
    """The base of the cards that name none."""
    return _configured_base(project) or await store.get_fact(Fact.SETTING, "base") or DETACHED


async def pin_base(project: Project, tx: Transaction) -> None:
    """The first time a board is used, make the checked-out branch its base."""
    if not await tx.get_fact(Fact.SETTING, "base"):
        # If git knows of a base, this board replaces one that was lost.
        name = await recorded_base(project.repository) or checked_out_branch(project.checkout)
        await tx.set_fact(Fact.SETTING, "base", name)


async def check_bases(project: Project, tx: Transaction, cards: Sequence[Card]) -> None:
    """Refuse a base that does not exist, and a card that would not get its parents' work."""
    for name in {card.spec.base for card in cards if card.spec.base}:
        base = await Base.named(project.repository, name, is_default=False)
        if not (base.remote or await base.exists()):
            branches = await project.repository.branches()
            raise InvalidInput(
                f"There is no branch {name!r}.",
                f"{did_you_mean(name, branches)}A card's base is a branch, here or on a remote.",
            )
    parents = await tx.cards({parent for card in cards for parent in card.spec.after})
    if any(card.spec.base for card in (*cards, *parents.values())):
        default = await default_base(project, tx)
        for card in cards:
            _check_parents(card, parents, default)


async def check_edit(project: Project, tx: Transaction, before: Card, card: Card) -> None:
    """Check an edit of the card's base or parents.

    A card that leaves a deleted base takes its descendants along, since none could go first.
    """
    if (old := before.spec.base) and not await _exists(project, old):
        if card.spec.base == old:
            return
        board = await tx.cards()
        stranded = (board[each] for each in sorted(Graph(board).descendants(card.id)))
        for each in stranded:
            if each.spec.base == old and each.state is not State.DONE:
                await tx.edit(each, replace(each.spec, base=card.spec.base))
    await check_bases(project, tx, [card, *(await tx.cards(await tx.children(card))).values()])


async def _exists(project: Project, name: str) -> bool:
    return await (await Base.named(project.repository, name, is_default=False)).exists()


def _check_parents(card: Card, board: Cards, default: str) -> None:
    ours = card.spec.base or default
    for parent in (board[each] for each in card.spec.after):
        if (theirs := parent.spec.base or default) != ours and not parent.landing.delivered:
            raise InvalidInput(
                f"Card {card.id!r} goes to {ours}, so it would not get the work of {parent.id!r}, "
                f"which goes to {theirs}.",
                f"Give it the base {theirs} too, or drop the dependency.",
            )


def _configured_base(project: Project) -> str | None:
    """The config's base. The config is slow to load, so its text is searched first."""
    with suppress(OSError, FleetError):
        if re.search(rb"(?im)^\W*base\W*=", (project.checkout / "fleet.toml").read_bytes()):
            from fleet.config.loading import load

            return load(project.checkout).base
    return None
