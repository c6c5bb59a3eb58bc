"""Sandboxes that cannot mount. They allow or deny access to paths at their real locations."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from mcp_servers.sandbox import landlock, toolchains
from mcp_servers.sandbox.environment import link_into_home, pointed_at
from mcp_servers.sandbox.spec import Launch, SandboxSpec, Sharing, with_reaper

_DEVICES = [Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom")]
_SANDBOX_EXEC = "/usr/bin/sandbox-exec"
_MACOS_DEVICES = [Path("/dev", name) for name in ("fd", "ptmx", "tty", "dtracehelper")]
_TERMINALS = '(regex #"^/dev/ttys[0-9]+$")'
# The kernel gives a sandbox this extension for the terminals that it opens. The user's have none.
_OWN_TERMINALS = f'(require-all {_TERMINALS} (extension "com.apple.sandbox.pty"))'
# Xcode's tools ignore TMPDIR for these caches. The user's own must stay read-only: `xcrun_db` says
# which program the user's next `git` runs.
_XCODE_CACHES = ("xcrun_db", "CLANG_MODULE_CACHE_PATH")


@dataclass(frozen=True)
class Landlock:
    abi: int

    name = "Landlock"
    sharing = Sharing.NONE

    @classmethod
    def find(cls) -> Self | None:
        abi = landlock.abi()
        return cls(abi) if abi >= landlock.TRUNCATE_ABI else None

    @property
    def gaps(self) -> str:
        network = "UDP" if self.abi >= landlock.NETWORK_ABI else "the network"
        signals = "" if self.abi >= landlock.SCOPE_ABI else ", signals"
        return f"it does not stop {network}, Unix sockets{signals} or changes to files' modes"

    def confine(self, argv: Sequence[str], spec: SandboxSpec) -> Launch:
        secret = (*toolchains.SYSTEM_SECRETS, *spec.hidden, spec.checkout)
        read = [*_all_but(tuple(_readable(spec)), secret), *spec.mounts.values(), Path("/proc")]
        write = [*_own_folders(spec), *_DEVICES, Path("/dev/shm")]
        env = _environment(spec)
        rules = landlock.ruleset(read, write, None if spec.network else spec.ports)
        return Launch(with_reaper(argv, rules), env, spec.worktree, handles=[rules])


class Seatbelt:
    name = "Seatbelt"
    sharing = Sharing.NONE
    gaps = "it does not stop calls to system services, and it has not been tested on a Mac"

    @classmethod
    def find(cls) -> Self | None:
        return cls() if sys.platform == "darwin" and os.access(_SANDBOX_EXEC, os.X_OK) else None

    def confine(self, argv: Sequence[str], spec: SandboxSpec) -> Launch:
        confined = [_SANDBOX_EXEC, "-p", "\n".join(self._profile(spec)), *argv]
        caches = {name: str(spec.temp / name) for name in _XCODE_CACHES}
        return Launch(with_reaper(confined), _environment(spec) | caches, spec.worktree)

    def _profile(self, spec: SandboxSpec) -> Iterator[str]:
        """Seatbelt matches real paths, such as /private/tmp. Of two rules, the later one wins."""
        readable = _under(map(os.path.realpath, _readable(spec)))
        secret = _under(map(os.path.realpath, [*spec.hidden, spec.checkout]))
        # A command could replace one of its own folders with a link, which must not be followed.
        own = [folder.parent.resolve() / folder.name for folder in _own_folders(spec)]
        frozen = [own[0] / path for path in (".git", *spec.frozen)]
        yield "(version 1) (allow default) (deny file-write*) (deny file-read-data)"
        yield f'(allow file-read-data (literal "/") (subpath "/dev") {readable})'
        yield f"(deny file-read-data {_TERMINALS} {secret})"
        yield f"(allow file-read-data {_under([*own, *map(Path.resolve, spec.mounts.values())])})"
        yield f"(allow file-write* {_under([*own, *_DEVICES, *_MACOS_DEVICES])})"
        yield f"(allow file-read-data file-write* {_OWN_TERMINALS})"
        yield f"(deny file-write* {_under(frozen)})"
        yield "(deny signal) (allow signal (target same-sandbox))"
        if not spec.network:
            yield "(deny network-outbound)"  # this covers Unix sockets too
            yield from (f"(allow network-outbound (remote unix-socket {_under([f])}))" for f in own)
            yield from (f'(allow network-outbound (remote ip "localhost:{p}"))' for p in spec.ports)


def _under(paths: Iterable[Path | str]) -> str:
    return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)


def _readable(spec: SandboxSpec) -> list[Path]:
    return [*spec.readable, *spec.caches]


def _own_folders(spec: SandboxSpec) -> list[Path]:
    return [spec.worktree, spec.temp, spec.home, *filter(None, [spec.git_dir])]


@cache
def _all_but(paths: tuple[Path, ...], secret: tuple[Path, ...]) -> list[Path]:
    return [each for path in paths for each in _without_secrets(path, secret)]


def _without_secrets(path: Path, secret: Sequence[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds a secret is allowed entry by entry."""
    real = path.resolve()
    if any(real.is_relative_to(each) for each in secret):
        return
    if not any(each.is_relative_to(real) and os.access(each, os.R_OK) for each in secret):
        yield path
        return
    with suppress(OSError):
        for child in real.iterdir():
            if not child.is_symlink():
                yield from _without_secrets(child, secret)


def _environment(spec: SandboxSpec) -> dict[str, str]:
    link_into_home(spec, is_mounted=False)
    return pointed_at(spec.worktree, spec, spec.home) | {"TMPDIR": str(spec.temp)}
