"""The HTTP client for one model server. The makers' SDKs send their requests through it too."""

from collections.abc import AsyncIterator

import httpx2

from board.errors import EnvironmentProblem
from mcp_servers.loopback import LOOPBACK
from subagents.inference.endpoint import Endpoint
from subagents.inference.failures import BrokenReply

RANK_HEADER = "X-data-parallel-rank"
MAX_RESPONSE_BYTES = 64 * 2**20

# `StreamWatch` limits the time to read a reply.
_TIMEOUT = httpx2.Timeout(10, read=None, write=120, pool=None)
_KEPT_HEADERS = {
    *("host", "user-agent", "accept", "accept-encoding", "content-type", "content-length"),
    *("anthropic-version", RANK_HEADER.lower()),
}


def http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    url = _checked_url(endpoint)
    # httpx makes a header from a user name and a password in the URL.
    kept = _KEPT_HEADERS | {"authorization"} if url.userinfo else _KEPT_HEADERS

    async def set_headers(request: httpx2.Request) -> None:
        # An SDK adds headers from its own variables, which are not meant for this server.
        for name in set(request.headers) - kept:
            del request.headers[name]
        request.headers.update(endpoint.headers)

    return httpx2.AsyncClient(
        verify=url.scheme == "https",  # loading certificates is slow, and plain HTTP needs none
        timeout=_TIMEOUT,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        trust_env=url.host not in LOOPBACK,  # a local server is reached without a proxy
        event_hooks={"request": [set_headers], "response": [_limit_size]},
    )


async def _limit_size(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _LimitedStream(response.stream)


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for data in self._stream:
            if (size := size + len(data)) > MAX_RESPONSE_BYTES:
                raise BrokenReply(f"its response ran past {MAX_RESPONSE_BYTES >> 20} MiB")
            yield data

    async def aclose(self) -> None:
        await self._stream.aclose()


def _checked_url(endpoint: Endpoint) -> httpx2.URL:
    try:
        url = httpx2.URL(endpoint.base_url)
        url.host.encode("idna")  # or a bad name would raise only when it is looked up
    except (httpx2.InvalidURL, ValueError) as error:
        raise EnvironmentProblem(
            f"The model server's URL {endpoint.base_url[:200]!r} is not valid ({error}).",
            "Correct FLEET_BASE_URL, or base_url in fleet.toml.",
        ) from None
    return url
