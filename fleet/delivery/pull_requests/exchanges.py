"""Which comments are new, and when an exchange that changes nothing has gone on long enough."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from fleet.delivery.forges import ForgeComment
from fleet.delivery.pull_requests import markers
from fleet.delivery.pull_requests.visible_text import visible

# How often the agent answers one author in one thread with no change. A bot's edits get the higher
# limit, since it may show its progress in a comment before it puts its findings there.
_ANSWERS_TO_A_BOT = 2
_ANSWERS = 6


def unchanged_key(head: str) -> str:
    """Marks an answer for which the agent left this commit as it was."""
    return f"unchanged-{head[:12]}"


@dataclass(frozen=True)
class Exchanges:
    """All comments of one request."""

    comments: Sequence[ForgeComment]
    me: str
    head: str
    # The keys that the board has as dealt with.
    recorded: Collection[str]
    bots: Collection[str]

    @cached_property
    def seen(self) -> set[str]:
        return {*self.recorded, *markers.answered(self.comments, self.me)}

    @property
    def new(self) -> list[ForgeComment]:
        unseen = (c for c in self.comments if self.seen.isdisjoint([c.id, self.key(c)]))
        return [each for each in unseen if not (each.is_resolved or markers.is_marked(each))]

    def is_by_a_bot(self, comment: ForgeComment) -> bool:
        login = comment.author.casefold()
        return login.endswith("[bot]") or login in map(str.casefold, self.bots)

    def key(self, comment: ForgeComment) -> str:
        """A bot's comment gets a new key with each edit that a reader can see."""
        if not self.is_by_a_bot(comment):
            return comment.id
        return f"{comment.id}~{hashlib.sha256(visible(comment.text).encode()).hexdigest()[:8]}"

    def has_ended(self, comment: ForgeComment) -> bool:
        is_edit = comment.id in map(_id_of, self.seen)
        limit = _ANSWERS_TO_A_BOT if self.is_by_a_bot(comment) and not is_edit else _ANSWERS
        return self._idle_answers[comment.author, comment.thread] >= limit

    @cached_property
    def _idle_answers(self) -> Counter[tuple[str, str | None]]:
        """By author and thread, how often the agent has answered and left this commit as it is."""
        places = {each.id: (each.author, each.thread) for each in self.comments}
        answers = (markers.answered([each], self.me) for each in self.comments)
        idle = (set(map(_id_of, keys)) for keys in answers if unchanged_key(self.head) in keys)
        return Counter(each for ids in idle for each in {places[i] for i in ids & places.keys()})


def _id_of(key: str) -> str:
    return key.partition("~")[0]
