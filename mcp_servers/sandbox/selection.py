"""Picking the best sandbox that works on this machine."""

from pathlib import Path

from board.errors import EnvironmentProblem
from mcp_servers.sandbox.bubblewrap import Bubblewrap, why_unusable
from mcp_servers.sandbox.fallbacks import Landlock, Seatbelt
from mcp_servers.sandbox.spec import Sandbox


def how_to_get_bubblewrap() -> str:
    if (refusal := why_unusable()) is None:
        return (
            "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`). "
            "It needs user namespaces, which most containers forbid."
        )
    return (
        f"bubblewrap is installed, but does not start ({refusal or 'it gives no reason'}). "
        "It needs user namespaces. Most containers forbid them, and so does Ubuntu 24.04 until an "
        "AppArmor profile allows them for bwrap."
    )


def best_sandbox(checkout: Path, private: Path | None = None) -> Sandbox:
    if found := Bubblewrap.find(checkout, private) or Landlock.find() or Seatbelt.find():
        return found
    raise EnvironmentProblem(
        "No sandbox works here, so agents' commands could do whatever you can.",
        f"{how_to_get_bubblewrap()}\nTo go on without one, pass --no-sandbox, "
        'or set sandbox = "off" under [permissions] in fleet.toml.',
    )
