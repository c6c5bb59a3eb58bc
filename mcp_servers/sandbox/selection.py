"""Picking the best sandbox that works on this machine."""

from pathlib import Path

from board.errors import EnvironmentProblem
from mcp_servers.sandbox.bubblewrap import Bubblewrap
from mcp_servers.sandbox.fallbacks import Landlock, Seatbelt
from mcp_servers.sandbox.spec import Sandbox

HOW_TO_GET_BUBBLEWRAP = (
    "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`). "
    "It needs user namespaces, which most containers forbid."
)


def best_sandbox(checkout: Path, private: Path | None = None) -> Sandbox:
    if found := Bubblewrap.find(checkout, private) or Landlock.find() or Seatbelt.find():
        return found
    raise EnvironmentProblem(
        "No sandbox works here, so agents' commands could do whatever you can.",
        f"{HOW_TO_GET_BUBBLEWRAP}\nTo go on without one, pass --no-sandbox, "
        'or set sandbox = "off" under [permissions] in fleet.toml.',
    )
