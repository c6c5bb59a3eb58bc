"""Detects a reply that writes the same text again and again. It would go on to the length limit."""

from subagents.text_calls import opens_call

_MIN_REPEATS = 4
_MIN_CHARS = 1000
_MAX_PERIOD = 2000
_SAMPLE_CHARS = 200


def is_looping(text: str) -> bool:
    """The text of a call is never a loop: a file may well have many equal lines."""
    start = max(len(text) - _MAX_PERIOD - _SAMPLE_CHARS, 0)
    earlier = text.rfind(text[-_SAMPLE_CHARS:], start, len(text) - 1)
    period = len(text) - _SAMPLE_CHARS - earlier
    span = max(_MIN_REPEATS * period, _MIN_CHARS)
    if earlier < 0 or span > len(text):
        return False
    return text[-span:-period] == text[period - span :] and not opens_call(text)
