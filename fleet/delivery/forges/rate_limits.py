"""Tells whether a forge has refused a call for coming too soon."""

import re
import time
from contextlib import suppress

import httpx2

USUAL_SECONDS = 60
# GitHub's secondary limits have no status, code or header of their own.
_WORDS = re.compile(r"rate.limit|submitted too quickly|abuse detection", re.IGNORECASE)


def seconds_to_wait(response: httpx2.Response) -> float | None:
    """None if the answer is no rate limit."""
    headers, status = response.headers, response.status_code
    is_spent = "0" in (headers.get("X-RateLimit-Remaining"), headers.get("RateLimit-Remaining"))
    is_signalled = status == 429 or (status == 403 and (is_spent or "Retry-After" in headers))
    if not (is_signalled or _WORDS.search(_errors(response))):
        return None
    if headers.get("Retry-After", "").isdecimal():
        return int(headers["Retry-After"])
    # Every answer has this time. It matters only once the hourly allowance is spent.
    reset = headers.get("X-RateLimit-Reset") or headers.get("RateLimit-Reset", "")
    return max(int(reset) - time.time(), 0) + 1 if is_spent and reset.isdecimal() else USUAL_SECONDS


def _errors(response: httpx2.Response) -> str:
    """Never the data, in which a comment can have any words."""
    if response.is_client_error:
        return response.text
    if response.url.path.endswith("/graphql"):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            return " ".join(f"{e.get('type')} {e['message']}" for e in response.json()["errors"])
    return ""
