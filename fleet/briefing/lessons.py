"""What a group's followers are shown of its pilots: their tasks, their reviews and their diffs.

It extends the shared prefix. So the server computes it once for the group, admission counts it
once, compaction leaves it alone, and external agents get it too.
"""

import re
from dataclasses import dataclass, field, replace

from board.cards import Card
from board.events import Feedback
from board.groups import by_group, group_of
from board.pilots import is_accepted, pilots
from board.store.card_cache import CardCache
from fleet.git.own_work import landed_work
from fleet.git.repository import Repository
from mcp_servers.hub.hub import Hub
from mcp_servers.text import printable
from subagents import prompt
from subagents.messages import Prefix


@dataclass(frozen=True)
class Lessons:
    cards: CardCache
    repository: Repository
    # One for each landing of a pilot. A rebuilt stack must not change the bytes of the prefix.
    _diffs: dict[tuple[object, ...], str] = field(default_factory=dict)

    async def prefix_for(self, card: Card, shared: Prefix, hub: Hub) -> Prefix:
        """The lesson takes about as much room as one tool's result."""
        if not card.is_follower:
            return shared
        group = by_group(await self.cards.fresh()).get(group_of(card) or "", [])
        if not (taught := [each for each in pilots(group) if is_accepted(each)]):
            return shared
        room = hub.max_result_chars // len(taught)
        lessons = [await self._lesson(pilot, hub, room) for pilot in taught]
        system = "\n\n".join([shared.system, prompt.text("pilots"), *lessons])
        return replace(shared, system=system)

    async def _lesson(self, pilot: Card, hub: Hub, room: int) -> str:
        """People's words matter most, so they get room first."""

        def fit(text: str, max_chars: int) -> str:
            return hub.outputs.fit(hub.redactor.redact(text), max_chars)

        feedback = await self.cards.store.history_of(pilot, Feedback)
        said = fit("\n\n".join(each.text for each in feedback if each.person), room * 2 // 3)
        task = fit(f"{pilot.spec.title}\n\n{pilot.spec.body}".strip(), (room - len(said)) // 2)
        diff = fit(await self._diff(pilot), max(room - len(said) - len(task), room // 10))
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", diff)), default=0))
        parts = [f"## Already done: {task}", said and f"What people said to its agent:\n\n{said}"]
        parts.append(diff and f"Its final diff:\n{fence}diff\n{diff}\n{fence}")
        return "\n\n".join(filter(None, parts))

    async def _diff(self, pilot: Card) -> str:
        key, git = (*pilot.dispatch, pilot.landing.identity), self.repository.git
        if key not in self._diffs:
            work = await landed_work(self.repository, pilot)
            diff = await git("diff-tree", "-p", "-M", work.base, work.head) if work else ""
            self._diffs.setdefault(key, printable(diff))
        return self._diffs[key]
