"""Reads a project's files to make a guess. One that cannot be read only makes the guess worse."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from board.errors import InvalidInput
from fleet.text_files import read_text


def text_of(path: Path) -> str:
    with suppress(InvalidInput):
        return read_text(path) if path.is_file() else ""
    return ""


def package_json(root: Path, table: str) -> dict[str, Any]:
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return dict(json.loads(text_of(root / "package.json"))[table])
    return {}
