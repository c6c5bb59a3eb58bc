"""What a request has cost, whether it succeeded or not. No I/O."""

import httpx2

from board.usage import Usage
from subagents.inference.failures import ServerError
from subagents.messages import Request

# With any other status, the server has turned the request away before working on it.
_FAILED_AT_WORK = (500, 502, 504)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)


def billed(reported: Usage, request: Request, reply_tokens: int) -> Usage:
    """Fleet's estimate stands in for each count that the server has left out."""
    return Usage(
        reported.prompt_tokens or request.estimated_tokens,
        reported.cached_tokens,
        reported.completion_tokens or reply_tokens,
    )


def is_free(error: BaseException) -> bool:
    """For a request that has failed before any text came."""
    if isinstance(error, ServerError):
        return error.status not in _FAILED_AT_WORK
    cause = error.__cause__
    return isinstance(error, _NEVER_SENT) or bool(cause and is_free(cause))
