"""A skill. It is apart from `skill_server.py`, since that loads the whole MCP library."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

SKILL_FILE = "SKILL.md"


@dataclass(frozen=True, slots=True)
class Skill:
    description: str
    text: str
    # The other files in the skill's folder, by relative path.
    files: Mapping[str, Path]
