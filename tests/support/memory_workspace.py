"""A `Workspace` whose files are a dictionary, and whose commands have scripted output.

It is for tests of the agent. Those of the real tools use `tool_calls.py`.
"""

import posixpath
from dataclasses import dataclass, field

from mcp_types import ImageContent

from mcp_servers import images, paging
from mcp_servers.builtin import image_block, make_server
from mcp_servers.errors import ToolFailure
from mcp_servers.hub.connection import Connection


@dataclass
class MemoryWorkspace:
    # Text, or the bytes of an image.
    files: dict = field(default_factory=dict)
    # What each command prints. Any other command fails.
    commands: dict = field(default_factory=dict)
    # The files as of each checkpoint that had a change.
    checkpoints: list = field(default_factory=list)
    _has_changes: bool = False

    def tools(self, max_chars):
        async def read(
            path: str, offset: int = 1, limit: int = paging.PAGE_LINES
        ) -> str | ImageContent:
            """Read a file."""
            if (content := self.files.get(posixpath.normpath(path))) is None:
                raise ToolFailure(f"No such file: {path}.")
            if isinstance(content, bytes):
                return image_block(content, images.media_type(content))
            return paging.page(content, offset, limit, max_chars)

        async def write(path: str, content: str) -> str:
            """Write a file."""
            self._has_changes |= self.files.get(posixpath.normpath(path)) != content
            self.files[posixpath.normpath(path)] = content
            return f"Wrote {path}."

        async def bash(command: str) -> str:
            """Run a command."""
            if command not in self.commands:
                raise ToolFailure("The command failed.")
            return self.commands[command]

        return Connection.in_process(
            "workspace", lambda: make_server("workspace", read_only=[read], mutating=[write, bash])
        )

    def spawn(self, program):
        raise AssertionError(f"A test that starts {program.argv} needs a real workspace.")

    async def checkpoint(self):
        if not self._has_changes:
            return None
        self._has_changes = False
        self.checkpoints.append(dict(self.files))
        return f"checkpoint-{len(self.checkpoints)}"
