"""Where the user's tools keep their files: in the home folder, unless a variable moves them."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

# Each variable, and the place in the home folder that it moves.
MOVES = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
    "CARGO_HOME": ".cargo",
    "GRADLE_USER_HOME": ".gradle",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOENV": ".config/go/env",
    "NPM_CONFIG_USERCONFIG": ".npmrc",
    "npm_config_userconfig": ".npmrc",
    "PNPM_HOME": ".local/share/pnpm",
    "PIP_CONFIG_FILE": ".config/pip/pip.conf",
    "UV_CONFIG_FILE": ".config/uv/uv.toml",
    "MISE_DATA_DIR": ".local/share/mise",
    "MISE_CONFIG_DIR": ".config/mise",
    "MISE_GLOBAL_CONFIG_FILE": ".config/mise/config.toml",
    "MISE_STATE_DIR": ".local/state/mise",
    "NETRC": ".netrc",
}
# Tools write to these. In a sandbox they are left unset, so the tools use its own home folder.
SCRATCH = re.compile(
    r"(UV|PIP|MISE|POETRY)_CACHE_DIR|npm_config_cache|YARN_CACHE_FOLDER|GOCACHE|CARGO_TARGET_DIR",
    re.IGNORECASE,
)


def locate(usual: str, env: Mapping[str, str]) -> Path:
    """The real place of what is usually at this path in the home folder."""
    return locate_all([usual], env)[usual]


def locate_all(usual_places: Iterable[str], env: Mapping[str, str]) -> dict[str, Path]:
    """Like `locate` for each path, and much quicker, since every command needs dozens."""
    home = Path.home()
    moved = {MOVES[name]: place for name in MOVES if (place := _place(env.get(name, "")))}
    innermost_first = sorted(moved, key=len, reverse=True)

    def real(usual: str) -> Path:
        plain = posixpath.normpath(usual)
        for folder in innermost_first:
            if f"{plain}/".startswith(f"{folder}/"):
                return moved[folder] / plain[len(folder) + 1 :]
        return home / usual

    return {usual: real(usual) for usual in usual_places}


def with_go_settings(env: Mapping[str, str]) -> dict[str, str]:
    """Add the places and flags that `go env -w` has recorded."""
    with suppress(OSError):
        text = os.fsdecode(locate(MOVES["GOENV"], env).read_bytes())
        return dict(re.findall(r"^(GOPATH|GOMODCACHE|GOFLAGS)=(.+)$", text, re.MULTILINE)) | dict(
            env
        )
    return dict(env)


def moved_home(env: Mapping[str, str], home: Path, worktree: Path) -> dict[str, str]:
    """The environment for another home folder, in which everything is at its usual place."""
    outside = {
        name
        for name, value in env.items()
        if (place := _place(value)) and not place.is_relative_to(worktree)
    }
    kept = {n: value for n, value in env.items() if not (n in outside and SCRATCH.fullmatch(n))}
    return kept | {name: str(home / MOVES[name]) for name in outside & MOVES.keys()}


def _place(value: str) -> Path | None:
    first = value.partition(os.pathsep)[0]  # GOPATH may be a list
    return Path(first) if first.startswith("/") and first != os.devnull else None
