"""Checks what agents are told by others: servers' tools and instructions, and skills."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from fleet import accepted_tools
from fleet.formatting import listed
from fleet.project import Project
from mcp_servers.hub.tools import Tool
from mcp_servers.scanning import findings
from mcp_servers.skill import Skill

_MAX_FILE_BYTES = 1_000_000
# What an agent reads as instructions, or runs. Fonts and schemas would take seconds.
_SCANNED = {"", ".md", ".txt", ".sh", ".bash", ".zsh", ".ps1", ".py", ".js", ".mjs", ".cjs", ".ts"}


def audit_servers(
    project: Project, tools: Sequence[Tool], instructions: Mapping[str, str]
) -> Iterator[str]:
    for tool in tools:
        yield from findings("\n\n".join(_texts(tool.schema)), f"The tool {tool.name}")
    for server, text in instructions.items():
        yield from findings(text, f"The MCP server {server!r}")
    told = {tool.name: json.dumps(tool.schema, sort_keys=True) for tool in tools}
    told |= {f"the instructions of {server}": text for server, text in instructions.items()}
    if changed := accepted_tools.changed_among(project, told):
        yield (
            f"These have changed since they were accepted: {listed(changed, 50)}. "
            "`fleet mcp list --full` shows them, and `fleet trust` accepts them."
        )


def audit_skills(skills: Mapping[str, Skill]) -> Iterator[str]:
    for name, skill in skills.items():
        yield from findings(f"{skill.description}\n\n{skill.text}", f"The skill {name}")
        for path, file in skill.files.items():
            if file.suffix not in _SCANNED:
                continue
            with suppress(OSError), file.open("rb") as opened:
                text = opened.read(_MAX_FILE_BYTES).decode(errors="replace")
                yield from findings("" if "\0" in text else text, f"The skill {name}/{path}")


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
