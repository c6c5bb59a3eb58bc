"""Outside agents: the presets, and all that is known of one once a role is laid over its preset."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources

from board.errors import EnvironmentProblem


@dataclass(frozen=True)
class ExternalSettings:
    # Just one of these two is given.
    acp: Sequence[str] = ()
    command: Sequence[str] = ()
    login: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    passes: Sequence[str] = ()
    patience: float = 900
    # Whether it asks before it acts, and the session's mode and options under which it does.
    asks: bool = True
    mode: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    # What a person runs to get it, and to log in.
    install: str = ""
    log_in: str = ""

    @property
    def argv(self) -> Sequence[str]:
        return self.acp or self.command

    def missing(self, name: str) -> EnvironmentProblem:
        how = f": {self.install}" if self.install else "."
        return EnvironmentProblem(
            f"The agent {name} needs {self.argv[0]}, which is not there for its cards.",
            f"Put its folder on PATH, or install it{how}",
        )


_TABLES = tomllib.loads(resources.files(__package__).joinpath("presets.toml").read_text("utf-8"))
PRESETS = {name: ExternalSettings(**table) for name, table in _TABLES.items()}
