"""[agents.NAME]: a role of the built-in agent, or an external agent."""

import math
from dataclasses import replace

from board.errors import did_you_mean
from fleet.config.external import PRESETS, ExternalSettings
from fleet.config.fields import Argument, Argv, Duration, InHome, Many, Section, Text, Variable
from mcp_servers.permissions.policy import Mode

BUILD, PLAN, REVIEWER = "build", "plan", "reviewer"


class Role(Section):
    model: Text | None = None
    """A `[models.NAME]`. A card's own model overrides it. By default `"default"`."""
    mode: Mode | None = None
    """The role's permission mode.

    `deny` and `ask` rules apply in every mode. By default `permissions.mode`.
    """
    tools: Many[Text] = ["*"]
    """Names or globs of the tools that the role may use, besides `finish`."""
    prompt: str | None = None
    """Instructions that the agent gets before its card.

    `plan` and `reviewer` come with their own.
    """
    preset: Text | None = None
    """An external agent that fleet knows. By default the preset with this table's name."""
    acp: Argv | None = None
    """Starts an external agent that speaks the Agent Client Protocol.

    Give a list, or a line that is split as a shell would split it. By default the preset's.
    """
    command: Argv | None = None
    """Runs an external agent once for each prompt, and is given as `acp` is.

    The prompt replaces `{prompt}`, or else goes to standard input.
    """
    login: Many[InHome] | None = None
    """Files under `~/` that the external agent gets a copy of. By default the preset's."""
    env: dict[Variable, Argument] = {}
    """Environment variables for the external agent. `${VAR}` is expanded."""
    patience: Duration | None = None
    """Seconds that the external agent may be silent.

    By default 900, or no limit for a `command`.
    """

    def external(self, name: str) -> ExternalSettings | None:
        """None for a role of the built-in agent."""
        preset = PRESETS.get(self.preset or ("" if self.model else name))
        if not (preset or self.acp or self.command):
            return None
        settings = preset or ExternalSettings()
        if self.acp or self.command:
            settings = replace(settings, acp=self.acp or (), command=self.command or ())
        return replace(
            settings,
            login=settings.login if self.login is None else self.login,
            env={**settings.env, **self.env},
            patience=self.patience or (math.inf if self.command else settings.patience),
            asks=settings.asks and not self.command,
        )

    def check(self, name: str) -> None:
        given, external = self.model_fields_set, self.external(name)
        if self.preset and self.preset not in PRESETS:
            guess = did_you_mean(self.preset, PRESETS)
            raise ValueError(f"{name}.preset is unknown. {guess}There are: {', '.join(PRESETS)}")
        if self.acp and self.command:
            raise ValueError(f"{name} has both acp and command, so leave one out")
        if external and name in (PLAN, REVIEWER):
            raise ValueError(f"{name} is always the built-in agent, so give it only a model")
        if external:
            ignored = {"model"} if external.asks else {"model", "mode", "tools"}
            why = "this external agent decides that itself"
        else:
            ignored, why = {"login", "env", "patience"}, "it needs preset, acp or command"
        if wrong := sorted(given & ignored):
            raise ValueError(f"{name}.{wrong[0]} would do nothing: {why}")
