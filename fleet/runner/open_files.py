"""Raises the limit on open files, which is 256 on macOS and 1,024 on most Linux systems."""

import resource
from contextlib import suppress

_FOR_FLEET = 256
# A socket to the model, a command's pipe, and the pipes of the card's own MCP servers.
_FOR_EACH_AGENT = 16


def allow_for(agents: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FOR_FLEET + _FOR_EACH_AGENT * agents
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):  # macOS has a maximum below its hard limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
