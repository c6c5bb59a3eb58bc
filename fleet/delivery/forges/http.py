"""Calls a forge's HTTP API: its login, paging, rate limits and errors."""

import asyncio
import functools
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any, Self, TypeVar

import httpx2

from board.errors import EnvironmentProblem, Outage
from fleet.delivery.forges import FailedCheck, Right, rate_limits
from fleet.formatting import duration, one_line
from mcp_servers.loopback import LOOPBACK
from mcp_servers.text import encodable, map_texts

MAX_FAILED_CHECKS = 5
_LOG_BYTES = 1_000_000
_TRIES = 3
_Client = TypeVar("_Client", bound=type)


class ForgeError(EnvironmentProblem):
    """The forge has refused a call."""

    def __init__(self, cause: str, fix: str = "", status: int = 0) -> None:
        super().__init__(cause, fix)
        self.status = status


class Forbidden(ForgeError):
    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix or "`fleet doctor` names the rights that the token lacks.", 403)


class RateLimited(Outage):
    def __init__(self, host: str, seconds: float) -> None:
        super().__init__(
            f"{host} has limited fleet's calls for the next {duration(seconds)}.",
            "Nothing is lost. Run the command again then.",
        )
        self.seconds = seconds


def checking_answers(client: _Client) -> _Client:
    """Makes each public method raise a `ForgeError` for an answer that has the wrong shape."""

    def checked(method: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
        @functools.wraps(method)
        async def call(*args: object, **options: object) -> object:
            try:
                return await method(*args, **options)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise ForgeError(
                    f"The forge gave an answer that fleet does not understand: {error!r}",
                    "Check kind and url under [forge] in fleet.toml.",
                ) from error

        return call

    for name, method in inspect.getmembers(client, inspect.iscoroutinefunction):
        if not name.startswith("_"):
            setattr(client, name, checked(method))
    return client


class Http:
    def __init__(self, client: httpx2.AsyncClient) -> None:
        self._client = client
        self.host = client.base_url.host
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

    async def get_or_none(self, path: str, unless: Collection[int] = (404,), **query: Any) -> Any:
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

    async def pages(self, path: str, within: str | None = None, **query: Any) -> list[Any]:
        """Every item of a list, which may be the field `within` of each answer.

        Its links are not followed, since a proxy may misstate them.
        """
        items: list[Any] = []
        for page in count(1):
            response = await self._call("GET", path, params={**query, "page": page})
            answer = self._json(response)
            items += (found := (answer[within] if within else answer) or [])
            total = int(response.headers.get("X-Total-Count", 0))
            if not (found and ("next" in response.links or len(items) < total)):
                break
        return items

    async def with_log(
        self, check: FailedCheck, path: str, tidy: Callable[[str], str] = str
    ) -> FailedCheck:
        """The check with the end of the log at `path`, or else with why that cannot be read."""
        end = b""
        try:
            async with self._client.stream("GET", path, follow_redirects=True) as response:
                if not response.is_success:
                    await response.aread()
                    if (seconds := rate_limits.seconds_to_wait(response)) is not None:
                        raise RateLimited(self.host, seconds)
                    return replace(check, problem=str(self._error(response)))
                async for data in response.aiter_bytes():
                    end = (end + data)[-_LOG_BYTES:]
        except httpx2.HTTPError as error:
            return replace(check, problem=str(error) or type(error).__name__)
        return replace(check, log=tidy(end.decode(errors="replace")) or check.log)

    async def missing(self, rights: Iterable[Right]) -> list[Right]:
        missing = []
        for right in rights:
            try:
                await self._call(
                    right.method, right.path, json={} if right.method == "POST" else None
                )
            except ForgeError as error:
                missing += [] if error.status in (400, 422) else [right]
        return missing

    def version(self, updated: str, *counts: object, lag: float = 2) -> str:
        """For `ForgeRequest.version`. Activity within `lag` seconds may leave the time as it is."""
        is_new = datetime.fromisoformat(updated) > self._server_time - timedelta(seconds=lag)
        return "" if is_new else " ".join(map(str, [updated, *counts]))

    async def _call(self, method: str, path: str, **content: Any) -> httpx2.Response:
        for tries in count(1):
            try:
                response = await self._request(method, path, **content)
            except httpx2.HTTPError as error:
                raise self.outage(str(error) or type(error).__name__) from error
            if (seconds := rate_limits.seconds_to_wait(response)) is None:
                break
            if seconds > rate_limits.USUAL_SECONDS or tries == _TRIES:
                raise RateLimited(self.host, seconds)
            await asyncio.sleep(seconds)
        with suppress(KeyError, ValueError):
            self._server_time = parsedate_to_datetime(response.headers["Date"])
        if not response.is_success:
            raise self._error(response)
        return response

    async def _request(self, method: str, path: str, **content: Any) -> httpx2.Response:
        """Follows a renamed repository. httpx would turn a redirected POST into a GET."""
        request = self._client.request
        response = await request(method, path, **content, follow_redirects=method == "GET")
        if response.status_code in (301, 307, 308) and response.next_request:
            here, there = response.url, response.next_request.url
            if (there.scheme, there.netloc) == (here.scheme, here.netloc):
                return await request(method, there, **content)
        return response

    def _json(self, response: httpx2.Response) -> Any:
        try:
            return map_texts(response.json(), encodable)
        except ValueError:
            raise ForgeError(
                f"{self.host} did not answer {response.url.path} with JSON.",
                "Check kind and url under [forge] in fleet.toml.",
            ) from None

    def _error(self, response: httpx2.Response) -> Exception:
        status, call = response.status_code, f"{response.request.method} {response.url.path}"
        said = f"HTTP {status} for {call}: {one_line(response.text, 300)}"
        if response.is_server_error:
            return self.outage(said)
        if status == 403:
            return Forbidden(f"{self.host} answered {said}")
        fix = _FIXES.get(status, _FIXES[404] if response.is_redirect else "")
        return ForgeError(f"{self.host} answered {said}", fix, status)

    def outage(self, why: str) -> Outage:
        return Outage(f"{self.host} is not answering ({why}).", "Nothing is lost. Try again later.")


_FIXES: Mapping[int, str] = {
    401: "Its token is wrong or has expired. Log in again, or check token_env under [forge].",
    404: "Check kind, url and repository under [forge], and that the token can see the repository.",
}
