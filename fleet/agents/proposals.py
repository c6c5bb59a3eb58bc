"""Cards that an agent proposes. Each is a draft, and runs only once a person approves it."""

from dataclasses import dataclass, field, replace

from board.cards import CLOSED, Cards, Spec
from board.store import Claim, Store
from mcp_servers.builtin import ToolFailure

_OWN_CARD = "this"
_MAX_FOR_A_CARD = 10
_MAX_FOR_A_PLAN = 100


@dataclass
class Proposals:
    store: Store
    # The card whose agent proposes them. A plan has none.
    claim: Claim | None = None
    ids: list[str] = field(default_factory=list)

    async def add(self, spec: Spec) -> str:
        async with (self.claim or self.store).write() as tx:
            cards = await tx.cards()
            self._refuse_needless(spec, cards)
            after = tuple(self._parent(name, cards) for name in spec.after)
            card = await tx.add(
                replace(spec, after=after, base=self.claim.card.spec.base if self.claim else None),
                draft=True,
            )
            source = f"card {self.claim.card.id}" if self.claim else "fleet plan"
            await tx.update(replace(card, proposed=True, reason=f"proposed by {source}"))
        self.ids.append(card.id)
        return f"Proposed, with the id {card.id}.{self._reminder}"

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
        if len(self.ids) >= (_MAX_FOR_A_CARD if self.claim else _MAX_FOR_A_PLAN):
            raise ToolFailure("That is enough new cards. Name the rest in your summary.")

    def _parent(self, name: str, cards: Cards) -> str:
        if self.claim and name == _OWN_CARD:
            return self.claim.card.id
        for card in reversed(list(cards.values())):
            if name.casefold() in (card.id.casefold(), card.spec.title.casefold()):
                return card.id
        known = ", ".join([*self.ids, _OWN_CARD] if self.claim else self.ids) or "none yet"
        raise ToolFailure(
            f"There is no card {name!r}. Add parents first. Your ids are: {known}.{self._reminder}"
        )
