"""Estimating tokens, for use until a server has counted them."""

CHARS_PER_TOKEN = 3  # low for prose and about right for code, so estimates err on the safe side


def estimate_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // CHARS_PER_TOKEN
