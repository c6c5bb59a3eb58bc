"""Calls a forge's HTTP API: its login, paging, rate limits and errors."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any, Self

import httpx2

from board.errors import EnvironmentProblem, Outage
from fleet.formatting import duration, one_line
from mcp_servers.loopback import LOOPBACK
from mcp_servers.text import encodable, map_texts

MAX_FAILED_CHECKS = 5
_LOG_BYTES = 1_000_000
_LONGEST_WAIT_SECONDS = 60
_TRIES = 3


class ForgeError(EnvironmentProblem):
    """The forge has refused a call."""

    def __init__(self, cause: str, fix: str = "", status: int = 0) -> None:
        super().__init__(cause, fix)
        self.status = status


class RateLimited(Outage):
    def __init__(self, host: str, seconds: float) -> None:
        super().__init__(
            f"{host} has limited fleet's calls for the next {duration(seconds)}.",
            "Nothing is lost. Run the command again then.",
        )
        self.seconds = seconds


class Http:
    def __init__(self, client: httpx2.AsyncClient) -> None:
        self._client = client
        self._host = client.base_url.host
        self._server_time = datetime.now(UTC)

    @classmethod
    @asynccontextmanager
    async def open(cls, base_url: str, token: str) -> AsyncIterator[Self]:
        url = httpx2.URL(base_url)
        async with httpx2.AsyncClient(
            base_url=url,
            # httpx leaves this header out when it is redirected to another host.
            headers={"Authorization": f"Bearer {token}", "User-Agent": "fleet"},
            timeout=60,
            trust_env=url.host not in LOOPBACK,
        ) as client:
            yield cls(client)

    async def get(self, path: str, **query: Any) -> Any:
        return self._json(await self._call("GET", path, params=query))

    async def get_or_none(
        self, path: str, unless: Collection[int] = (403, 404), **query: Any
    ) -> Any:
        """None if the answer has one of these statuses."""
        try:
            return await self.get(path, **query)
        except ForgeError as error:
            if error.status in unless:
                return None
            raise

    async def send(self, method: str, path: str, **fields: object) -> Any:
        given = {name: value for name, value in fields.items() if value is not None}
        return self._json(await self._call(method, path, json=given))

    async def pages(self, path: str, **query: Any) -> list[Any]:
        """Every item of a list. Its links are not followed, since a proxy may misstate them."""
        items: list[Any] = []
        for page in count(1):
            response = await self._call("GET", path, params={**query, "page": page})
            items += (found := self._json(response) or [])
            total = int(response.headers.get("X-Total-Count", 0))
            if not (found and ("next" in response.links or len(items) < total)):
                break
        return items

    async def end_of_log(self, path: str) -> str:
        """Empty if the log has expired, or the token may not read it."""
        end = b""
        with suppress(httpx2.HTTPError):
            async with self._client.stream("GET", path, follow_redirects=True) as response:
                async for data in response.raise_for_status().aiter_bytes():
                    end = (end + data)[-_LOG_BYTES:]
        return end.decode(errors="replace")

    def version(self, updated: str, *counts: object, lag: float = 2) -> str:
        """For `ForgeRequest.version`. Activity within `lag` seconds may leave the time as it is."""
        is_new = datetime.fromisoformat(updated) > self._server_time - timedelta(seconds=lag)
        return "" if is_new else " ".join(map(str, [updated, *counts]))

    async def _call(self, method: str, path: str, **content: Any) -> httpx2.Response:
        for tries in count(1):
            try:
                response = await self._client.request(
                    method, path, follow_redirects=method == "GET", **content
                )
            except httpx2.HTTPError as error:
                raise self._outage(str(error) or type(error).__name__) from error
            if (seconds := _rate_limit(response)) is None:
                break
            if seconds > _LONGEST_WAIT_SECONDS or tries == _TRIES:
                raise RateLimited(self._host, seconds)
            await asyncio.sleep(seconds)
        with suppress(KeyError, ValueError):
            self._server_time = parsedate_to_datetime(response.headers["Date"])
        if not response.is_success:
            raise self._error(response)
        return response

    def _json(self, response: httpx2.Response) -> Any:
        try:
            return map_texts(response.json(), encodable)
        except ValueError:
            raise ForgeError(
                f"{self._host} did not answer {response.url.path} with JSON.",
                "Check kind and url under [forge] in fleet.toml.",
            ) from None

    def _error(self, response: httpx2.Response) -> Exception:
        status, call = response.status_code, f"{response.request.method} {response.url.path}"
        said = f"HTTP {status} for {call}: {one_line(response.text, 300)}"
        if response.is_server_error:
            return self._outage(said)
        fix = _FIXES.get(status, _FIXES[404] if response.is_redirect else "")
        return ForgeError(f"{self._host} answered {said}", fix, status)

    def _outage(self, why: str) -> Outage:
        return Outage(
            f"{self._host} is not answering ({why}).", "Nothing is lost. Try again later."
        )


_FIXES: Mapping[int, str] = {
    401: "Its token is wrong or has expired. Log in again, or check token_env under [forge].",
    403: "The token needs write access to the repository's pull requests and issues.",
    404: "Check kind, url and repository under [forge], and that the token can see the repository.",
}


def _rate_limit(response: httpx2.Response) -> float | None:
    """The seconds to wait, if the call was refused for coming too soon."""
    headers, status = response.headers, response.status_code
    # GitHub's GraphQL API answers 200 then.
    is_spent = headers.get("X-RateLimit-Remaining") == "0" and (
        status == 403 or b'"RATE_LIMIT' in response.content
    )
    if not (status == 429 or is_spent or (status == 403 and "Retry-After" in headers)):
        return None
    if headers.get("Retry-After", "").isdecimal():
        return int(headers["Retry-After"])
    reset = headers.get("X-RateLimit-Reset") or headers.get("RateLimit-Reset", "")
    return max(int(reset) - time.time(), 0) + 1 if reset.isdecimal() else _LONGEST_WAIT_SECONDS
