"""Cards that an agent proposes. Each is a draft, and runs only once a person approves it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from board.cards import CLOSED, Cards, Spec
from board.store import Claim, Store
from board.templates import Template
from fleet.formatting import count
from mcp_servers.errors import ToolFailure

_OWN_CARD = "this"
_MAX_FOR_A_CARD = 10
_MAX_FOR_A_PLAN = 100


@dataclass
class Proposals:
    store: Store
    # The card whose agent proposes them. A plan has none.
    claim: Claim | None = None
    # The project's files, from which a plan may make groups.
    tracked: Sequence[str] = ()
    ids: list[str] = field(default_factory=list)
    # The name of each proposal, with its cards: one, or a whole group.
    _named: dict[str, list[str]] = field(default_factory=dict)

    async def add(self, spec: Spec, each: str = "") -> str:
        if each and self.claim:
            raise ToolFailure("Only a plan can use `each`. Propose one card that names the files.")
        async with (self.claim or self.store).write() as tx:
            cards = await tx.cards()
            self._refuse_needless(spec, cards)
            after = (parent for name in spec.after for parent in self._parents(name, cards))
            base = self.claim.card.spec.base if self.claim else None
            spec = replace(spec, after=tuple(dict.fromkeys(after)), base=base)
            if each:
                added = await tx.add_all(
                    Template(spec, each, draft=True).missing(cards, self.tracked)
                )
            else:
                added = [await tx.add(spec, draft=True)]
            source = f"card {self.claim.card.id}" if self.claim else "fleet plan"
            for card in added:
                await tx.update(replace(card, proposed=True, reason=f"proposed by {source}"))
        if not added:
            raise ToolFailure("The board has a card for each of those paths already.")
        name = added[0].spec.group or added[0].id
        self._named[name] = [card.id for card in added]
        self.ids += self._named[name]
        what = f" {count(len(added), 'card')}" if each else ""
        return f"Proposed{what}, with the id {name}.{self._reminder}"

    @property
    def _reminder(self) -> str:
        return " That changes no file. For your own task, call write or edit." if self.claim else ""

    def _refuse_needless(self, spec: Spec, cards: Cards) -> None:
        title = spec.title.strip().casefold()
        for card in cards.values():
            if card.spec.title.casefold() != title or card.state in CLOSED:
                continue
            if self.claim and card.id == self.claim.card.id:
                raise ToolFailure("That is your own task. To do it, call write or edit.")
            raise ToolFailure(
                f"The board has that card already, with the id {card.id}.{self._reminder}"
            )
        if len(self._named) >= (_MAX_FOR_A_CARD if self.claim else _MAX_FOR_A_PLAN):
            raise ToolFailure("That is enough new cards. Name the rest in your summary.")

    def _parents(self, name: str, cards: Cards) -> list[str]:
        if self.claim and name == _OWN_CARD:
            return [self.claim.card.id]
        if name in self._named:
            return [each for each in self._named[name] if each in cards]
        for card in reversed(list(cards.values())):
            if name.casefold() in (card.id.casefold(), card.spec.title.casefold()):
                return [card.id]
        known = ", ".join([*self._named, _OWN_CARD] if self.claim else self._named) or "none yet"
        raise ToolFailure(
            f"There is no card {name!r}. Add parents first. Your ids are: {known}.{self._reminder}"
        )
