"""Keeping secrets out of what the model and the log see."""

import json
import re
from collections.abc import Iterable, Mapping

_MIN_LENGTH = 5  # replacing every "1" or "true" would only garble the text

SECRET_NAME = re.compile(
    r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|PRIVATE_?KEY"
    r"|(TOKENS?|KEYS?|JWT)(_|$)|(^|_)(AUTH|AUTHORIZATION|PASS|PAT|DSN|SESSION)(_|$)|_PWD$",
    re.IGNORECASE,
)

# Each pattern starts with literal text and then looks behind, because a leading \b is far slower.
SHAPES = {
    "private-key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
    r"(?:(?:\\n|[\s+]|Proc-Type:.*|DEK-Info:.*)*+[A-Za-z0-9+/=]{16,}+)++"
    r"(?:[^-]{0,40}-----END [A-Z ]+-----)?",
    "aws-key": r"A[KS]IA(?<!\w.{4})[0-9A-Z]{16}\b",
    "github-token": r"g(?<!\w.)(?:h[pousr]_[A-Za-z0-9]{30,}|ithub_pat_\w{40,})",
    "gitlab-token": r"glpat-[\w-]{20,}",
    "slack-token": r"xox[abeprs]-[A-Za-z0-9-]{10,}",
    "api-key": r"sk-(?<!\w.{3})(?=[\w-]{0,60}\d)[\w-]{30,}",
    "stripe-key": r"[sr]k_live_[A-Za-z0-9]{16,}",
    "google-key": r"AIza(?<!\w.{4})[\w-]{35}",
    "huggingface-token": r"hf_(?<!\w.{3})[A-Za-z0-9]{30,}",
    "npm-token": r"npm_[A-Za-z0-9]{36}",
    "pypi-token": r"pypi-AgE[\w-]{50,}",
    "jwt": r"eyJ(?<![\w-].{3})[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,}",
}
_SHAPES = [(name, re.compile(shape)) for name, shape in SHAPES.items()]


class Redactor:
    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        """`secrets` maps names to values. Each value is replaced by a marker with its name."""
        self.names: set[str] = set()
        self._known: set[tuple[str, str]] = set()
        self.learn((secrets or {}).items())

    def learn(self, secrets: Iterable[tuple[str, str]]) -> None:
        self._known.update(secrets)
        self.names.update(name for name, _ in self._known)
        # The longest goes first, in case one secret contains another.
        named = sorted(self._known, key=lambda secret: (-len(secret[1]), secret))
        self._patterns = [
            (name, re.compile(f"{re.escape(value)}|{re.escape(json.dumps(value)[1:-1])}"))
            for name, value in named
            if len(value) >= _MIN_LENGTH
        ] + _SHAPES

    def redact(self, text: str) -> str:
        for name, pattern in self._patterns:
            text = pattern.sub(_mark(name), text)
        return text

    def secrets_in(self, text: str) -> set[str]:
        return {found for _, pattern in self._patterns for found in pattern.findall(text)}

    def objection_to(self, arguments: object) -> str | None:
        """Why a call that changes something may not be made with these arguments."""
        mark = self.mark_in(json.dumps(arguments))
        return mark and (
            f"{mark} stands for a secret that you were not shown, and would replace the real "
            "value. Leave that text as it is: use edit on the parts around it."
        )

    def mark_in(self, text: str) -> str | None:
        return next((_mark(name) for name, _ in self._patterns if _mark(name) in text), None)


def _mark(name: str) -> str:
    return f"[REDACTED:{name}]"
