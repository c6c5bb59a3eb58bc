"""A tool's failure. It is apart from `builtin.py`, since that loads the whole MCP library."""


class ToolFailure(Exception):
    """A tool call failed. The model reads the message, so it should name the next action."""
