"""The hub, which routes every tool call to one of the MCP servers that it is given."""
