"""Checks the figures that model servers and external agents report.

A figure that makes no sense counts as unknown. The reply that came with it is still used.
"""

from board.usage import Usage

_MAX_FIGURE = 10**12


def amount(value: object, most: float = _MAX_FIGURE) -> float | None:
    """A number from zero up, which may have been sent as text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if 0 <= number <= most else None


def token_count(value: object) -> int | None:
    return None if (number := amount(value)) is None else round(number)


def checked_usage(prompt: object, cached: object, completion: object) -> Usage:
    # No prompt is empty. A proxy reports 0 when its server has reported nothing.
    prompt_tokens, cached_tokens = token_count(prompt) or None, token_count(cached)
    if prompt_tokens is None or cached_tokens is None:
        return Usage(prompt_tokens, None, token_count(completion))
    # Cached tokens are part of the prompt. More than that would make the cost negative.
    return Usage(prompt_tokens, min(cached_tokens, prompt_tokens), token_count(completion))
