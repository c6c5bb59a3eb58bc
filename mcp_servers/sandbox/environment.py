"""The environment variables that a card's processes get."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from mcp_servers.redaction import SECRET_NAME, Redactor
from mcp_servers.sandbox.spec import SandboxSpec

_URL_WITH_LOGIN = re.compile(r"://[^/\s]*@")
# These would lead a command back to the user's repository, desktop or board.
_HOST_ONLY = re.compile(r"(GIT|FLEET|XDG|SSH|DBUS)_.*|OLDPWD|DISPLAY|WAYLAND_DISPLAY|TMUX")
# These win over NO_COLOR.
_FORCES_COLOUR = ("FORCE_COLOR", "CLICOLOR_FORCE", "PY_COLORS")
_UNATTENDED = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_OPTIONAL_LOCKS": "0"}


def scrubbed(
    env: Mapping[str, str], redactor: Redactor, keep: Collection[str] = ()
) -> dict[str, str]:
    """Remove the variables that look like secrets, except those named in `keep`."""

    def is_private(name: str, value: str) -> bool:
        by_name = name in redactor.names or SECRET_NAME.search(name) or _HOST_ONLY.fullmatch(name)
        return bool(by_name or _URL_WITH_LOGIN.search(value) or redactor.secrets_in(value))

    plain = ((name, value) for name, value in env.items() if name not in _FORCES_COLOUR)
    safe = {name: value for name, value in plain if not is_private(name, value)}
    return safe | _UNATTENDED | {name: env[name] for name in keep if name in env}


def pointed_at(root: Path, spec: SandboxSpec) -> dict[str, str]:
    """The environment, with paths into the checkout redirected to the worktree at `root`."""
    checkout = re.compile(rf"(?<![^:=\s]){re.escape(str(spec.checkout))}(?![^/:\s])")
    env = {name: checkout.sub(lambda _: str(root), value) for name, value in spec.env.items()}
    tools = [str(root / ".venv/bin"), str(root / "node_modules/.bin")]
    return env | {"PATH": os.pathsep.join([*tools, env.get("PATH", os.defpath)]), "PWD": str(root)}


def own_home(spec: SandboxSpec) -> str:
    """Prepare HOME for a sandbox that cannot mount, by linking toolchains and caches into it."""
    home = Path.home()
    for path in (*spec.readable, *spec.caches):
        if path.is_relative_to(home):
            link = spec.home / path.relative_to(home)
            with suppress(OSError):
                if link.parent.resolve() == link.parent:  # a command may have planted a link
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(path)
    return str(spec.home)
