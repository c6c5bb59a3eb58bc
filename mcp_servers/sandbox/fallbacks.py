"""Sandboxes that cannot mount. They allow or deny access to paths at their real locations."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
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
        write = [*_writable(spec), Path("/dev/shm")]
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
        return Launch(with_reaper(confined), _environment(spec), spec.worktree)

    def _profile(self, spec: SandboxSpec) -> Iterator[str]:
        def under(paths: Sequence[Path]) -> str:
            return " ".join(f"(subpath {json.dumps(str(p), ensure_ascii=False)})" for p in paths)

        # When two rules match, the later one wins.
        yield "(version 1) (allow default) (deny file-write*) (deny file-read-data)"
        yield f'(allow file-read-data (literal "/") (subpath "/dev") {under(_readable(spec))})'
        yield f"(deny file-read-data {under([*spec.hidden, spec.checkout])})"
        yield f"(allow file-read-data {under([*spec.mounts.values(), *_writable(spec)])})"
        yield f'(allow file-write* (subpath "/dev/fd") {under(_writable(spec))})'
        frozen = [spec.worktree / path for path in (".git", *spec.frozen)]
        yield f"(deny file-write* {under(frozen)})"
        yield "(deny signal) (allow signal (target same-sandbox))"
        if not spec.network:
            yield "(deny network-outbound)"
            yield from (f'(allow network-outbound (remote ip "localhost:{p}"))' for p in spec.ports)


def _readable(spec: SandboxSpec) -> list[Path]:
    return [*spec.readable, *spec.caches]


def _writable(spec: SandboxSpec) -> list[Path]:
    return [spec.worktree, spec.temp, spec.home, *filter(None, [spec.git_dir]), *_DEVICES]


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
