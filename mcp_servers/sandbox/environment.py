"""The environment variables that a card's processes get, and their home folder."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from mcp_servers.redaction import SECRET_NAME, Redactor
from mcp_servers.sandbox import locations, toolchains
from mcp_servers.sandbox.logins import without_url_logins
from mcp_servers.sandbox.spec import SandboxSpec

_URL_WITH_LOGIN = re.compile(r"://[^/\s]*@")
# These would lead a command back to the user's repository, desktop, board or trace collector.
_HOST_ONLY = re.compile(
    r"(GIT|FLEET|SSH|DBUS|OTEL)_.*|XDG_(?!\w+_HOME).*|OLDPWD|DISPLAY|WAYLAND_DISPLAY|TMUX"
)
# Without one of these, a package manager would turn to a public registry.
_REGISTRY = re.compile(r"INDEX|REGISTRY|GOPROXY|FIND_LINKS|MIRROR", re.IGNORECASE)
# These win over NO_COLOR.
_FORCES_COLOUR = ("FORCE_COLOR", "CLICOLOR_FORCE", "PY_COLORS")
_UNATTENDED = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_OPTIONAL_LOCKS": "0"}


def scrubbed(
    env: Mapping[str, str], redactor: Redactor, keep: Collection[str] = ()
) -> dict[str, str]:
    """Remove the variables that look like secrets, except those named in `keep`."""
    safe = {}
    for name, value in locations.with_go_settings(env).items():
        if _HOST_ONLY.fullmatch(name) or name in _FORCES_COLOUR:
            continue
        if names_a_registry(name, value):
            safe[name] = redactor.redact(without_url_logins(value))
        elif not _is_secret(name, value, redactor):
            safe[name] = value
    return safe | _UNATTENDED | {name: env[name] for name in keep if name in env}


def with_colours_of(user: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """For checks, since a project's tests may expect colour as they get it in the user's shell."""
    names = ("TERM", "NO_COLOR", *_FORCES_COLOUR)
    rest = {name: value for name, value in env.items() if name not in names}
    return rest | {name: user[name] for name in names if name in user}


def names_a_registry(name: str, value: str) -> bool:
    return bool(_REGISTRY.search(name) and re.search(r"https?://", value))


def secret_names(env: Mapping[str, str], redactor: Redactor) -> set[str]:
    return {name for name, value in env.items() if _is_secret(name, value, redactor)}


def _is_secret(name: str, value: str, redactor: Redactor) -> bool:
    by_name = name in redactor.names or SECRET_NAME.search(name)
    return bool(by_name or _URL_WITH_LOGIN.search(value) or redactor.secrets_in(value))


def pointed_at(root: Path, spec: SandboxSpec, home: Path | None) -> dict[str, str]:
    """The environment, with paths into the checkout redirected to the worktree at `root`.

    `home` is where the command sees its own home folder. With None, it has the user's.
    """
    checkout = re.compile(rf"(?<![^:=\s]){re.escape(str(spec.checkout))}(?![^/:\s])")
    env = {name: checkout.sub(lambda _: str(root), value) for name, value in spec.env.items()}
    tools = [str(root / ".venv/bin"), str(root / "node_modules/.bin")]
    env |= {"PATH": os.pathsep.join([*tools, env.get("PATH", os.defpath)]), "PWD": str(root)}
    # mise trusts a project's settings by their path. A card runs that project's code anyway.
    env["MISE_TRUSTED_CONFIG_PATHS"] = "/"
    return locations.moved_home(env, home, root) | {"HOME": str(home)} if home else env


def link_into_home(spec: SandboxSpec, *, is_mounted: bool) -> None:
    """Make the toolchains and caches appear at their usual places in the command's own home.

    With `is_mounted`, those that are in the user's home folder already do.
    """
    home, shown = Path.home(), (*spec.readable, *spec.caches)
    links = {path.relative_to(home): path for path in shown if path.is_relative_to(home)}
    moved = {
        Path(usual): real
        for usual, real in toolchains.moved(spec.env).items()
        if any(map(real.is_relative_to, shown))
        and not any(each.is_relative_to(usual) for each in links)
    }
    for name, target in (moved if is_mounted else links | moved).items():
        link = spec.home / name
        with suppress(OSError):
            if link.parent.resolve() == link.parent:  # a command may have planted a link
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
