"""The fields at the top of a skill or a rules file.

They look like YAML, but the tools that read them also take what YAML refuses, such as
`description: Use when: …` and `globs: *.ts`. So each field is parsed alone, or else taken as typed.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import yaml

_BLOCK = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:).*)*)", re.MULTILINE)
_LIST_MARK = re.compile(r"^\s*- ", re.MULTILINE)
_COMMENT = re.compile(r"(^|\s)#.*")
# A comma inside braces belongs to a glob.
_ITEM = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")


@dataclass(frozen=True)
class Document:
    body: str
    # A list has a line for each item.
    fields: Mapping[str, str]

    def text(self, key: str) -> str:
        return _printable(self.fields.get(key, ""))

    def flag(self, key: str) -> bool:
        return self.text(key).lower() in ("true", "yes", "on", "1")

    def items(self, key: str) -> list[str]:
        """A list may be given as one, or with commas between its items."""
        text = _COMMENT.sub("", _LIST_MARK.sub("", self.fields.get(key, ""))).strip()
        text = text[1:-1] if text.startswith("[") and text.endswith("]") else text
        items = (_printable(each).strip("\"'") for each in _ITEM.findall(text))
        return list(filter(None, items))


def parse(text: str) -> Document:
    parts = _BLOCK.fullmatch(text)
    fields = _FIELD.findall(parts[1]) if parts else []
    if not parts or (parts[1].strip() and not fields):  # the dashes were horizontal rules
        return Document(text.strip(), {})
    return Document(parts[2].strip(), {key: _value(typed) for key, typed in fields})


def _value(typed: str) -> str:
    if typed.strip() in ("null", "~"):
        return ""
    try:
        value = yaml.load(f"key: {typed}", yaml.BaseLoader)["key"]
        return value if isinstance(value, str) else "\n".join(_as_list(value))
    except (yaml.YAMLError, TypeError, ValueError, OverflowError, RecursionError):
        return typed


def _as_list(value: object) -> list[str]:
    if not isinstance(value, list):
        raise TypeError("a colon has made a mapping of it")
    return value


def _printable(text: str) -> str:
    """YAML's escapes can bring back the hidden characters that were removed from the file."""
    return "".join(filter(str.isprintable, " ".join(text.split())))
