"""What a server's error means, and who is to blame for it. No I/O."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import chain
from typing import Self

import httpx2

from board.errors import EnvironmentProblem
from subagents.inference.endpoint import Endpoint
from subagents.model import RequestRejected, WindowFull

_ERROR_CHARS = 500
# After these, a server quotes the request or the reply. A card's text must not be read as its own.
_QUOTE = re.compile(r"""\braw=|failed_generation|flagged_input|['"]input['"]:""")


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context[ _](length|size|window|limit)",  # most servers
    r"max_model_len|maximum (allowed|model) length",  # vLLM, SGLang
    r"(prompt|input|request)( is| was)? too (long|large)",  # Anthropic, Bedrock, Ollama
    r"(maximum|max) (prompt|input) (length|tokens)",  # xAI
    r"(input|prompt) token.{0,30}exceed",  # Gemini, GitHub Copilot, OpenAI
    r"too many (input )?tokens",  # Bedrock, Cohere
    r"reduce the length of the messages",  # Groq
    r"current length is .{0,30}limit is",  # Cerebras
    r"exceeded model token limit",  # Moonshot
    r"range of input length",  # DashScope
    r"prompt exceeds max length",  # Z.ai
    r"at most [1-9]\d* image|too many images",  # vLLM, Groq: compaction drops images first
    r"`inputs` tokens \+ `max_new_tokens`",  # TGI, Together
)
_EMPTY_ACCOUNT = _any_of(
    r"credit balance|API usage limits",  # Anthropic
    r"spend(ing)?[ _](cap|limit)",  # Gemini, xAI
    r"insufficient[ _](quota|balance|credit|funds)|billing_hard_limit",  # OpenAI, DeepSeek, others
    r"credits are depleted",  # Gemini
    r"used all available credits",  # xAI
    r"exceeded_current_quota",  # Moonshot
    r"arrearage",  # DashScope
    r"budget has been exceeded|budget_exceeded",  # LiteLLM
    r"key limit exceeded",  # OpenRouter
)
# llama.cpp and LM Studio say this when their slots together fill the cache that they share.
_CACHE_FULL = _any_of(r"context size has been exceeded", r"(free space|memory slot).{0,30}kv cache")
_BUSY = _any_of(r"overloaded|server busy|queue is full")
_BAD_CALL = _any_of(r"tool_use_failed", r"error parsing tool call")  # Groq, Ollama
_REPLY_LIMIT = _any_of(r"max.{0,12}tokens.? must be less than or equal")  # Groq
_MODERATED = _any_of(r"moderation|flagged|guardrail")  # OpenRouter
_NO_TOOLS = _any_of(r"--enable-auto-tool-choice|--jinja|not support tool|support tool use")
_NO_IMAGES = _any_of(
    r"not a multimodal model|at most 0 image",  # vLLM
    r"image input is not supported",  # llama.cpp
    r"image_url is only supported by",  # OpenAI
    r"(not|that) support (image|vision)",  # OpenRouter, LM Studio, others
    r"unknown variant .image_url",  # DeepSeek
)
_NEEDS_RESPONSES = _any_of(r"v1/responses|responses api")
# Codes that mean what a status does, whichever status they come with. Words are for the servers
# that have no such code, and for proxies that drop it.
_STATUS_BY_CODE = {
    "billing_error": 402,  # Anthropic
    "enforced_spend_limit_reached": 402,
    "insufficient_quota": 402,  # OpenAI
    "credit_balance_exhausted": 402,
    "project_spend_limit_exceeded": 402,
    "organization_spend_limit_exceeded": 402,
    "organization_usage_limit_exceeded": 402,
    "blocked_api_access": 402,  # Groq
    "context_length_exceeded": 413,  # OpenAI
    "request_too_large": 413,  # Anthropic
    "exceed_context_size_error": 413,  # llama.cpp
}
# An error in mid-stream has no status. This is the one that its type would have had.
_STATUS_BY_TYPE = {
    "invalid_request": 400,
    "invalid_prompt": 400,
    "authentication": 401,
    "rate_limit": 429,
    "overloaded": 529,
}


class TransientError(Exception):
    """A failure that may be gone at the next try."""

    def __init__(self, why: str, retry_after: float = 0) -> None:
        super().__init__(why)
        self.retry_after = retry_after

    @classmethod
    def from_connection(cls, error: BaseException) -> Self:
        return cls(str(error) or type(error).__name__)


class Busy(TransientError):
    """The server wants fewer requests."""


class CacheFull(Busy):
    """The requests in flight do not fit in the server's cache together."""

    # Whether others of fleet's requests were in flight. `Throttle` sets it.
    was_shared = False


class Stalled(TransientError):
    """The server went silent."""


class BrokenReply(TransientError):
    """The server took the request and failed on it. The cause may be in this one conversation."""


class NotAStream(BrokenReply):
    """The server answered with success, but not with a stream of its API."""


class Refusal(RequestRejected):
    """The server called the request invalid. The cause may be in what all cards send."""


class ServerError(Exception):
    """An error that a server reported, before it is understood."""

    def __init__(self, status: int, text: str, retry_after: float = 0) -> None:
        said = " ".join(text[: 10 * _ERROR_CHARS].split())[:_ERROR_CHARS]
        super().__init__(f"HTTP {status}: {said}")
        meant = (_STATUS_BY_CODE.get(code) for code in _codes_in(text))
        self.status = next(filter(None, meant), status)
        # The server's own words.
        self.text = _QUOTE.split(said)[0]
        self.retry_after = retry_after

    @classmethod
    def from_response(cls, response: httpx2.Response) -> Self:
        return cls(response.status_code, response.text, _retry_after(response))

    @classmethod
    def in_stream(cls, error: object) -> Self:
        codes = _codes_in(text := json.dumps(error))
        given = (int(code) for code in codes if re.fullmatch(r"[45]\d\d", code))
        by_type = (status for name, status in _STATUS_BY_TYPE.items() if name in " ".join(codes))
        return cls(next(chain(given, by_type), 500), text)

    def explain(self, endpoint: Endpoint) -> Exception:
        """A `FleetError` stops the run, and a `RequestRejected` fails one card."""
        if _BAD_CALL.search(self.text):
            return BrokenReply(str(self))
        if self.is_about_images:  # its status may be 404 or 500
            return Refusal(f"The model server refused the request ({self}).")
        if problem := self._problem_for_all_cards(endpoint):
            return problem
        if _CACHE_FULL.search(self.text):
            return CacheFull(str(self))
        if self._is_overflow:
            return window_full(endpoint)
        if self.status in (429, 529) or (self.status >= 500 and _BUSY.search(self.text)):
            return Busy(str(self), self.retry_after)
        if self.status in (500, 502):
            return BrokenReply(str(self), self.retry_after)
        if self.status in (408, 409) or self.status > 500:
            return TransientError(str(self), self.retry_after)
        return Refusal(f"The model server refused the request ({self}).")

    @property
    def is_about_images(self) -> bool:
        """Whether it says that the model takes no images."""
        return bool(_NO_IMAGES.search(self.text))

    @property
    def _is_overflow(self) -> bool:
        if self.status == 429:  # only a request that is over a whole minute's tokens never fits
            return "request too large" in self.text.lower()
        is_about_reply = _REPLY_LIMIT.search(self.text)
        return self.status == 413 or bool(_OVERFLOW.search(self.text) and not is_about_reply)

    def _problem_for_all_cards(self, endpoint: Endpoint) -> EnvironmentProblem | None:
        cannot = f"The server at {endpoint.base_url} cannot run {endpoint.model!r} ({self})."
        if self.status == 402 or (self.status < 500 and _EMPTY_ACCOUNT.search(self.text)):
            return EnvironmentProblem(
                f"The account at {endpoint.base_url} has no credit left, or has reached its "
                f"spending limit ({self}).",
                "No card has failed for it. Add credit or raise its limit, then `fleet run` again.",
            )
        if endpoint.api == "chat" and _NEEDS_RESPONSES.search(self.text):
            return EnvironmentProblem(cannot, 'Set api = "responses" under [models].')
        if _NO_TOOLS.search(self.text):
            return EnvironmentProblem(cannot, endpoint.kind.tools_fix)
        if self.status == 401 or (self.status == 403 and not _MODERATED.search(self.text)):
            return key_refused(endpoint, self.status)
        # The Responses API also answers 404 for an item of the request that it does not know.
        if self.status < 400 or (self.status in (404, 405) and "Item with id" not in self.text):
            return EnvironmentProblem(cannot, "Check the base URL, the model's name and its api.")
        return None


def key_refused(endpoint: Endpoint, status: int) -> EnvironmentProblem:
    return EnvironmentProblem(
        f"The model server at {endpoint.base_url} refused the API key (HTTP {status}).",
        "Set FLEET_API_KEY, or name the key's variable with api_key_env in fleet.toml.",
    )


def window_full(endpoint: Endpoint) -> WindowFull:
    return WindowFull(
        "Even compacted, the conversation does not fit the model's window. "
        f"Shorten the card, or raise the window. {endpoint.kind.window_fix}"
    )


def declined(why: str) -> RequestRejected:
    return RequestRejected(f"The model declined to go on: {why[:_ERROR_CHARS]}")


def _codes_in(body: str) -> list[str]:
    """The types and codes of an error in JSON. Each API nests them in its own way."""
    try:
        parts = [json.loads(body)]
    except (ValueError, RecursionError):
        return []
    codes = []
    for part in parts:
        if isinstance(part, dict):
            codes += [str(part[key]) for key in ("type", "code", "error_code") if key in part]
            parts += [part.get("error"), part.get("details")]
    return codes


def _retry_after(response: httpx2.Response) -> float:
    """The header holds seconds, or a date."""
    given = response.headers.get("Retry-After", "")
    if re.fullmatch(r"\d+(\.\d+)?", given):
        return float(given)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(given).timestamp() - time.time(), 0)
    return 0
