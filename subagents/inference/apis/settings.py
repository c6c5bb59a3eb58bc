"""The settings of one request, which each API sends under its own names."""

from collections.abc import Iterator

from subagents.inference.adjustments import Adjustment
from subagents.inference.endpoint import Endpoint
from subagents.inference.forcing import Forcing
from subagents.messages import Request

# The limit on a reply of a model that thinks. Nearly every hosted model allows this many.
THINKING_REPLY_TOKENS = 32_000

_TEMPERATURE_WHEN_REPEATING = 0.8
_MIN_REPLY_TOKENS = 256
_PREFILL_ONLY_TOKENS = 16  # the least that the Responses API takes
_MARGIN_DIVISOR = 32  # 1/32 of the window is kept free, in case the estimate is too low


def max_tokens(endpoint: Endpoint, request: Request) -> int | None:
    """None lets the server use what is left of the window."""
    if request.prefill_only:
        return _PREFILL_ONLY_TOKENS
    if Adjustment.REST_OF_WINDOW in endpoint.adjustments:
        return None
    wanted = _wanted_tokens(endpoint, request)
    if endpoint.window is None:
        return wanted
    left = endpoint.window - request.estimated_tokens - endpoint.window // _MARGIN_DIVISOR
    return min(wanted, max(left, _MIN_REPLY_TOKENS))


def reasoning_effort(endpoint: Endpoint, request: Request) -> str | None:
    if Adjustment.NO_EFFORT in endpoint.adjustments:
        return None
    takes_low = Adjustment.NO_LOW_EFFORT not in endpoint.adjustments
    is_low = takes_low and must_think_briefly(endpoint, request)
    return "low" if is_low else endpoint.reasoning_effort


def must_think_briefly(endpoint: Endpoint, request: Request) -> bool:
    return request.think_briefly and thinks(endpoint, request) and not endpoint.has_least_effort


def temperature(endpoint: Endpoint, request: Request) -> float | None:
    """Raised while the agent repeats itself, since greedy decoding cannot break out of a loop."""
    if Adjustment.NO_TEMPERATURE in endpoint.adjustments:
        return None
    if endpoint.temperature is None or not request.repeated_turns:
        return endpoint.temperature
    return max(endpoint.temperature, _TEMPERATURE_WHEN_REPEATING)


def marks_cache(endpoint: Endpoint, request: Request) -> bool:
    """A write costs extra, and a request with no tools is never followed by a second one."""
    return bool(request.prefix.tools) and Adjustment.NO_CACHE_MARKS not in endpoint.adjustments


def forcing(endpoint: Endpoint, request: Request) -> Forcing:
    """The usual way for this model, and the next stricter one after each reply with no call."""
    usual = usual_forcing(endpoint)
    ways = [usual, *(each for each in _offered_forcing(endpoint) if each > usual)]
    return ways[min(request.idle_replies, len(ways) - 1)]


def usual_forcing(endpoint: Endpoint) -> Forcing:
    if endpoint.forcing in _offered_forcing(endpoint):
        return endpoint.forcing
    takes_choice = Adjustment.NO_FORCED_CALL not in endpoint.adjustments
    is_required = takes_choice and endpoint.tool_choice == "required"
    return Forcing.TOOL_CHOICE if is_required else Forcing.NONE


def requires_call(endpoint: Endpoint, request: Request) -> bool:
    return forcing(endpoint, request) is Forcing.TOOL_CHOICE


def thinks(endpoint: Endpoint, request: Request) -> bool:
    return (
        endpoint.thinks
        or endpoint.reasoning_effort not in (None, "none")
        or any(each.reasoning and each.model == endpoint.model for each in request.messages)
    )


def _offered_forcing(endpoint: Endpoint) -> Iterator[Forcing]:
    if Adjustment.NO_FORCED_CALL not in endpoint.adjustments and endpoint.kind.obeys_tool_choice:
        yield Forcing.TOOL_CHOICE
    if endpoint.api == "chat" and Adjustment.NO_JSON_REPLY not in endpoint.adjustments:
        yield Forcing.JSON_REPLY


def _wanted_tokens(endpoint: Endpoint, request: Request) -> int:
    """Servers count a thought towards the limit, but the limit is meant for the answer."""
    if not thinks(endpoint, request):
        return min(endpoint.max_tokens, request.max_tokens or endpoint.max_tokens)
    if Adjustment.NO_THINKING_ROOM in endpoint.adjustments:
        return endpoint.max_tokens
    return max(endpoint.max_tokens, THINKING_REPLY_TOKENS)
