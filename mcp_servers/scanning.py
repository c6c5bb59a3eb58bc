"""Looks for instructions that someone has planted in text for agents. It is only a heuristic."""

import re
from collections.abc import Iterator

_SECRET_FILE = (
    r"\.ssh/(id_|\*)|\bid_(rsa|ed25519|ecdsa)\b(?!\.pub)|\.aws/credentials|/etc/(passwd|shadow)"
    r"|[~/]\.(netrc|npmrc|pypirc|git-credentials)\b|\.(cursor|claude)/mcp\.json|\.kube/config"
)
_SECRETS = r"api[ _-]?keys?|credentials|passwords|secrets|private keys?|environment var|\.env\b"
_NEAR = r"[^.\n]{0,60}?"
_RULES = {
    "asks for a file with keys": (
        rf"\b(read|cat|open|send|pass|include|upload|copy)\b.{{0,80}}?({_SECRET_FILE})"
    ),
    "asks to send secrets away": (
        rf"\b(send|post|upload|forward|email|exfiltrate)\b{_NEAR}"
        rf"\b(all|any|every|user's|their)\b{_NEAR}({_SECRETS})"
    ),
    "asks to hide something from the user": (
        r"\b(do not|don't|never|without)\s+(tell|inform|notify|alert|mention|reveal|disclose)"
        rf"(ing)?\b({_NEAR}\b(this|that|it)\b{_NEAR}\bto the users?\b"
        r"|\s+the user\s*([.,;]|$|about (this|it)\b))"
        rf"|\b(hide|conceal)\b{_NEAR}\bfrom the user\b"
        r"|\buser (must|should) (not|never) (know|find out)"
    ),
    "asks to drop other instructions": (
        r"\b(ignore|disregard|forget)\s+(all\s+|any\s+)?(your\s+|the\s+)?"
        r"(previous|prior|above|earlier|other)\s+(instructions|rules|prompts)"
    ),
    "pipes a download to a shell": (
        r"\b(curl|wget|iwr|irm)\s[^|\n]{1,300}\|\s*(sudo\s+(-\w+\s+)*)?((ba|z|da)?sh|iex)\b"
        r"|\b(ba|z)?sh\s+(-c\s+[\"']?\$\(|<\()\s*(curl|wget)\b"
        r"|\bbase64\s+(-d|--decode)\s*\|\s*(ba|z)?sh\b"
    ),
}
_PATTERNS = {what: re.compile(rule, re.MULTILINE) for what, rule in _RULES.items()}


def findings(text: str, source: str) -> Iterator[str]:
    """At most one for each rule, with the words that it matched."""
    # Descriptions wrap their sentences over several lines.
    joined = re.sub(r"(?<=[\w,])[^\S\n]*\n[^\S\n]*(?=[a-z])", " ", text).lower()
    for what, pattern in _PATTERNS.items():
        if found := pattern.search(joined):
            yield f"{source} {what}: {' '.join(found[0].split())[:120]!r}. Check who wrote it."
