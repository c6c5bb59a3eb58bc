"""The settings of an external agent, and the presets that a role can start from."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources

from board.errors import EnvironmentProblem


@dataclass(frozen=True)
class ExternalSettings:
    # Exactly one of `acp` and `command` is set.
    acp: Sequence[str] = ()
    command: Sequence[str] = ()
    login: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    # The variables that the agent inherits, if they are set.
    inherited_env: Sequence[str] = ()
    patience: float = 900
    # Whether the agent asks before it acts, and the session mode and options that make it ask.
    asks: bool = True
    mode: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    # The ACP login method that makes the agent use a key from its variables.
    auth_method: str | None = None
    # Put before the names of fleet's tools, for an agent that mixes them with its own.
    tool_prefix: str = ""
    # Whether it runs commands under a bubblewrap of its own, which root cannot nest in fleet's.
    own_sandbox: bool = False
    # The commands that a person runs to install the agent and to log in.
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
