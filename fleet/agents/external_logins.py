"""An external agent's login files. Each of its processes gets a copy."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from fleet.config.external import ExternalSettings
from mcp_servers.atomic_write import write_atomically
from mcp_servers.redaction import SECRET_NAME

_RENEWED = re.compile(r"(access|refresh|id)(_?token)?|.*expir.*|last_refresh", re.IGNORECASE)
# A long value with a digit, after a name, in JSON, YAML, TOML or a list of variables.
_SETTING = re.compile(r"""([\w-]+)["']?\s*[:=]\s*["']?(?!https?:)(?=[^\s"',]*\d)([^\s"',]{16,})""")


@dataclass(frozen=True)
class Login:
    # By their paths in the home folder.
    files: Mapping[str, bytes]

    @classmethod
    def read(cls, paths: Sequence[str]) -> Self:
        """A missing file is listed as empty, so that a key saved there is removed too."""
        files = {path.removeprefix("~/"): b"" for path in paths}
        for name in files:
            with suppress(FileNotFoundError, NotADirectoryError):
                files[name] = (Path.home() / name).read_bytes()
        return cls(files)

    def secrets(self) -> Iterator[tuple[str, str]]:
        for content in self.files.values():
            for name, value in _SETTING.findall(content.decode(errors="replace")):
                if SECRET_NAME.search(name) or name in ("access", "refresh"):
                    yield "login", value

    def take_back(self, copies: Mapping[str, bytes]) -> Self:
        """Copy renewed tokens back to the user's files, and return the agent's current login.

        Renewing a token can void the old one, so the user needs the new one. Nothing else is copied
        back: these files can name programs, which would then run outside the sandbox.
        """
        for name, lent in self.files.items():
            with suppress(ValueError, OSError, RecursionError):
                path = (Path.home() / name).resolve()
                if copies.get(name, lent) != lent:
                    now = json.loads(path.read_bytes())
                    renewed = _renewed(now, json.loads(lent), json.loads(copies[name]))
                    if renewed != now:
                        write_atomically(path, json.dumps(renewed, indent=2).encode())
        return replace(self, files={**self.files, **{n: c for n, c in copies.items() if c}})


def secrets_of(external: ExternalSettings) -> Iterator[tuple[str, str]]:
    yield from Login.read(external.login).secrets()
    for name in filter(SECRET_NAME.search, external.inherited_env):
        yield name, os.environ.get(name, "")


def _renewed(now: Any, lent: Any, copy: Any, key: str = "") -> Any:
    if all(isinstance(each, dict) for each in (now, lent, copy)):
        return {k: _renewed(value, lent.get(k), copy.get(k), k) for k, value in now.items()}
    is_token = _RENEWED.fullmatch(key) and isinstance(copy, str | int | float)
    return copy if is_token and copy and now == lent else now
