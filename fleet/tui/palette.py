"""Builds the help and the command palette from the key bindings, so that neither misses a key."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.dom import DOMNode
from textual.screen import Screen


@dataclass(frozen=True, slots=True)
class KeyHelp:
    keys: str
    name: str
    action: str
    owner: DOMNode


def actions_on(screen: Screen[Any]) -> Iterator[KeyHelp]:
    """Fleet's own bindings, from the focused widget outwards. An inner key hides an outer one."""
    hidden: set[str] = set()
    for owner in (screen.focused or screen).ancestors_with_self:
        ours = (kind for kind in type(owner).__mro__ if kind.__module__.startswith("fleet."))
        bindings = [each for kind in ours for each in vars(kind).get("BINDINGS", ())]
        for binding in bindings:
            free = [each for each in Binding.make_bindings([binding]) if each.key not in hidden]
            if free and binding.description:
                keys = " ".join(map(screen.app.get_key_display, free))
                yield KeyHelp(keys, binding.tooltip or binding.description, binding.action, owner)
        hidden.update(each.key for each in Binding.make_bindings(bindings))


class KeySearch(Provider):
    async def discover(self) -> Hits:
        for each in actions_on(self.screen):
            yield DiscoveryHit(each.name, partial(self._run, each), help=f"Key: {each.keys}")

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for each in actions_on(self.screen):
            if score := matcher.match(each.name):
                shown = matcher.highlight(each.name)
                yield Hit(score, shown, partial(self._run, each), help=f"Key: {each.keys}")

    async def _run(self, each: KeyHelp) -> None:
        if not await self.app.run_action(each.action, each.owner):
            self.app.notify(f"{each.name}: not available right now.", severity="warning")
