"""Makes an action safe to repeat: a request that comes again gets the first one's reply."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from board.errors import Refused

_KEPT = 200
_Reply = dict[str, Any]


@dataclass
class Receipts:
    # By the key that the page chose: a digest of the request, and the action.
    _actions: dict[str, tuple[bytes, asyncio.Task[_Reply]]] = field(default_factory=dict)

    async def once(
        self, key: str | None, request: bytes, perform: Callable[[], Coroutine[Any, Any, _Reply]]
    ) -> _Reply:
        """An action goes on if the page leaves. One that failed did nothing, and may run again."""
        if not key:
            return await perform()
        digest = sha256(request).digest()
        if key not in self._actions or _has_failed(self._actions[key][1]):
            self._actions[key] = digest, asyncio.create_task(perform())
            if len(self._actions) > _KEPT:
                del self._actions[next(iter(self._actions))]
        first, task = self._actions[key]
        reply = await asyncio.shield(task)
        if first != digest:
            raise Refused(
                f"Your earlier try went through, without what you changed since. {reply['text']}",
                "Send this again only if you want both.",
            )
        return reply


def _has_failed(task: asyncio.Task[_Reply]) -> bool:
    return task.done() and (task.cancelled() or task.exception() is not None)
