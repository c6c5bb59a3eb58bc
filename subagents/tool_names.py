"""Finds the tool that a model means by a name that is not quite right. It never guesses."""

import re
from collections.abc import Collection

# The names that these tools have in the harnesses that models were trained in.
_ALIASES = {
    "read": ("read_file", "view_file", "open_file", "view_image", "list_dir", "list_directory"),
    "write": ("write_file", "create_file", "write_to_file"),
    "edit": ("edit_file", "str_replace", "replace_in_file"),
    "search": ("grep", "grep_search", "search_file_content"),
    "bash": ("shell", "run_command", "execute_bash", "execute_command", "run_shell_command"),
    "finish": ("attempt_completion", "task_complete"),
}
# Harmony's tokens and namespace, Claude Code's prefix, and the brackets of a function call.
_DECORATION = re.compile(r"^(?:functions?[.:]|default_api[.:]|mcp__)|<\|.*|\(\)$", re.DOTALL)


def meant_tool(name: str, offered: Collection[str]) -> str:
    """The name comes back as it was, unless it can mean only one of the tools."""
    if name in offered or not (given := _letters(_DECORATION.sub("", name.strip()))):
        return name
    for spellings in (_own_name, _without_server, _aliases):
        if found := [tool for tool in offered if given in map(_letters, spellings(tool))]:
            return found[0] if len(found) == 1 else name
    return name


def _own_name(tool: str) -> tuple[str, ...]:
    return (tool,)


def _without_server(tool: str) -> tuple[str, ...]:
    return (tool.partition("__")[2],)


def _aliases(tool: str) -> tuple[str, ...]:
    return _ALIASES.get(tool, ())


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
