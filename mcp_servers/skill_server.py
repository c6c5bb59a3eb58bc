"""The `skills` server: instructions that stay out of the prompt until an agent loads them."""

from collections.abc import Callable, Mapping
from pathlib import Path

from mcp.server.mcpserver import MCPServer

from board.errors import did_you_mean
from mcp_servers.builtin import make_server
from mcp_servers.errors import ToolFailure
from mcp_servers.skill import SKILL_FILE, Skill

SKILLS = "skills"
SKILL = "skill"


def skill_server(skills: Mapping[str, Skill], read: Callable[[Path], str]) -> MCPServer:
    async def skill(name: str) -> str:
        """Load one of the listed skills, before work that it fits."""
        skill_name, _, path = name.partition("/")
        if skill_name not in skills:
            hint = did_you_mean(skill_name, skills)
            raise ToolFailure(f"There is no such skill. {hint}There are: {', '.join(skills)}.")
        found = skills[skill_name]
        if path in found.files:
            return read(found.files[path])
        listing = ", ".join(f"{skill_name}/{each}" for each in found.files)
        more = f"\n\nIts other files load as skills do: {listing}" if listing else ""
        if path not in ("", SKILL_FILE):
            raise ToolFailure(f"That skill has no such file.{more}")
        return found.text + more

    return make_server(SKILLS, read_only=[skill])
