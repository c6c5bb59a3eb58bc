"""What an import has left out or changed, so that none of it happens in silence."""

from collections.abc import Iterator
from dataclasses import dataclass, field

_NAMED = 10


@dataclass
class Omissions:
    # The names of what was left out or changed, by what happened to them.
    names: dict[str, dict[str, None]] = field(default_factory=dict)

    def add(self, what: str, *names: str) -> None:
        for name in names:
            self.names.setdefault(what, {})[" ".join(name.split())[:80]] = None

    def lines(self, *, in_full: bool = False) -> Iterator[str]:
        for what, names in self.names.items():
            shown = list(names) if in_full else list(names)[:_NAMED]
            more = ", … (--dry-run names all)" if len(shown) < len(names) else ""
            yield f"{what} ({len(names):,}): {', '.join(shown)}{more}"
