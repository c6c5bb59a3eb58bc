"""Makes typed text safe to send again: a request that is repeated gets the first one's result."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from weakref import WeakValueDictionary

from board.errors import Refused
from fleet.api import Fleet
from fleet.api.receipts import Receipt, keep, receipt_for
from fleet.web.results import Result


@dataclass
class Receipts:
    """They are kept on the board, by the key that the page chose, so they outlast the server."""

    fleet: Fleet
    _locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def once(
        self, key: str | None, request: bytes, perform: Callable[[], Awaitable[Result]]
    ) -> Result:
        """An action that failed did nothing, and may run again."""
        if not key:
            return await perform()
        digest = sha256(request).hexdigest()
        async with self._locks.setdefault(key, asyncio.Lock()):
            if earlier := await receipt_for(self.fleet, key):
                return _repeated(earlier, digest)
            await keep(self.fleet, key, Receipt(digest=digest, result=None))
            try:
                result = await perform()
            except Exception:
                await keep(self.fleet, key, None)
                raise
            await keep(self.fleet, key, Receipt(digest=digest, result=asdict(result)))
            return result


def _repeated(earlier: Receipt, digest: str) -> Result:
    if not earlier["result"]:
        raise Refused(
            "The server stopped during your earlier try, which may have gone through.",
            "Look at the board, and send this again only if it did not.",
        )
    result = Result(**earlier["result"])
    if earlier["digest"] != digest:
        raise Refused(
            f"Your earlier try went through, without what you changed since. {result.text}",
            "Send this again only if you want both.",
        )
    return result
