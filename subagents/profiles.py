"""A profile is the wording that suits one kind of model. The texts are in profiles.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import resources

from mcp_servers.hub.tools import Tool
from mcp_servers.hub.toolset import ToolSet


@dataclass(frozen=True)
class Profile:
    system: str
    descriptions: Mapping[str, str] = field(default_factory=dict)
    reminders: Mapping[str, str] = field(default_factory=dict)

    def reworded(self, toolset: ToolSet) -> ToolSet:
        return replace(toolset, shown=[*map(self._reworded, toolset.shown)])

    def _reworded(self, tool: Tool) -> Tool:
        description = self.descriptions.get(tool.name, tool.description)
        return replace(tool, description=description, reminder=self.reminders.get(tool.name, ""))


_FILE = resources.files("subagents").joinpath("profiles.toml")
PROFILES = {
    name: Profile(**table) for name, table in tomllib.loads(_FILE.read_text("utf-8")).items()
}
