"""Takes the logins out of a tool's settings, and leaves its registries and versions."""

import re
from collections.abc import Container

from mcp_servers.redaction import SECRET_NAME, Redactor

_IN_URL = re.compile(r"(https?://)[^/\s\"']*@")
_QUOTED = r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:\\.|[^"\n])*"|'[^'\n]*\''''
# `key = value` as in INI and TOML, `key: value` as in YAML, and `key "value"` as in Groovy.
_KEY = re.compile(r"""(?<![\w.-])(?P<key>[\w.-]++)["']?(?:[ \t]*=[ \t]*|:[ \t]+|[ \t]+(?=["']))""")
_VALUE = re.compile(rf"""{_QUOTED}|[^\n]*?(?=["']?,?\r?$)""", re.MULTILINE)
_ELEMENT = re.compile(
    r"<(?P<key>[\w.-]+)>(?P<value>[^<]*|\s*<!\[CDATA\[.*?\]\]>\s*)</\1>", re.DOTALL
)
_REFERENCE = re.compile(r"""["']?\$\{(?:env\.)?(\w+)\}["']?""")
_CHOICE = re.compile(r"(providers?|type)$", re.IGNORECASE)


def without_url_logins(text: str) -> str:
    return _IN_URL.sub(r"\1", text)


def without_logins(text: str, variables: Container[str] = ()) -> str:
    """A login that only refers to one of `variables`, as `${NPM_TOKEN}` does, is kept."""

    def is_login(key: str, value: str) -> bool:
        if (reference := _REFERENCE.fullmatch(value)) and reference[1] in variables:
            return False
        return _looks_secret(key) and value.lower() not in ("true", "false")

    def element(found: re.Match[str]) -> str:
        # In Maven's settings, <value> is that of an HTTP header.
        key = "token" if found["key"] == "value" else found["key"]
        return f"<{found['key']}/>" if is_login(key, found["value"]) else found[0]

    text = _ELEMENT.sub(element, without_url_logins(Redactor().redact(text)))
    kept, position = [], 0
    for key in _KEY.finditer(text):
        value = _VALUE.match(text, key.end()) if _looks_secret(key["key"]) else None
        if value and key.start() >= position and is_login(key["key"], value[0]):
            kept += [text[position : key.end()], '""' * value[0].startswith(tuple("\"'[{"))]
            position = value.end()
    return "".join([*kept, text[position:]])


def _looks_secret(key: str) -> bool:
    words = re.sub(r"[.-]|(?<=[a-z])(?=[A-Z])", "_", key)
    return bool(SECRET_NAME.search(words)) and not _CHOICE.search(key)
