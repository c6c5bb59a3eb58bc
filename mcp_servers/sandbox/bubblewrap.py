"""The full sandbox: namespaces for files, processes and the network, through bubblewrap."""

import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mcp_servers.sandbox import toolchains
from mcp_servers.sandbox.environment import link_into_home, pointed_at
from mcp_servers.sandbox.spec import Launch, SandboxSpec, Sharing

_ISOLATION = ["--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"]
# This shell is the namespace's first process, so everything in it ends when the shell does.
# --die-with-parent does not notice if fleet dies while bubblewrap starts. The echo then fails.
_INIT = ["/bin/sh", "-c", 'echo >&2 && "$@"; exit', "sh"]


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    sharing: Sharing

    name = "bubblewrap"
    gaps = ""

    @classmethod
    def find(cls, checkout: Path, private: Path | None = None) -> Self | None:
        """`private` holds the overlays' writes. Overlay support depends on both file systems."""
        program = shutil.which("bwrap")
        if not program or not _works(program):
            return None
        with tempfile.TemporaryDirectory(dir=private) as scratch:
            lower = ("--overlay-src", checkout)
            if _works(program, *lower, *_persistent_layer(Path(scratch)), checkout):
                return cls(program, Sharing.LAYERED)
        throwaway = _works(program, *lower, "--tmp-overlay", checkout)
        return cls(program, Sharing.THROWAWAY if throwaway else Sharing.READ_ONLY)

    def confine(self, argv: Sequence[str], spec: SandboxSpec) -> Launch:
        link_into_home(spec, is_mounted=True)
        network = ["--share-net"] if spec.network or spec.enter_network else []
        mounts = [str(word) for mount in self._mounts(spec) for word in mount]
        options = [*_ISOLATION, *network, *mounts, "--chdir", str(spec.checkout)]
        # The launch has a session of its own, so --new-session would only hide it from our signal.
        return Launch(
            [*spec.enter_network, self.program, *options, *_INIT, *argv],
            pointed_at(spec.checkout, spec, Path.home()) | {"TMPDIR": "/tmp"},
            spec.worktree,
            signal.SIGKILL,
        )

    def _mounts(self, spec: SandboxSpec) -> Iterator[Sequence[str | Path]]:
        yield "--proc", "/proc", "--dev", "/dev"
        yield "--bind", spec.temp, "/tmp"
        yield from self._host_mounts(spec)
        yield from (self._layered(cache, spec) for cache in spec.caches)
        # The worktree is mounted at the checkout's path, so editable installs import its code.
        yield "--bind", spec.worktree, spec.checkout
        for path in filter(spec.is_plain, (".git", *spec.frozen)):
            yield "--ro-bind-try", spec.worktree / path, spec.checkout / path
        for path in filter(spec.is_plain, spec.shared):
            yield self._layered(spec.checkout / path, spec)
        if spec.git_dir:
            yield "--bind", spec.git_dir, spec.git_dir
        yield from (("--ro-bind-try", real, shown) for shown, real in spec.mounts.items())
        yield "--remount-ro", "/"

    def _host_mounts(self, spec: SandboxSpec) -> list[Sequence[str | Path]]:
        mounts: dict[Path, Sequence[str | Path]] = {
            path: ("--ro-bind-try", path, path)
            for path in spec.readable
            if not path.is_relative_to(spec.checkout)
        }
        for path in (*toolchains.SYSTEM_SECRETS, *spec.hidden):
            if any(map(path.is_relative_to, spec.readable)) and os.access(path, os.R_OK):
                mounts[path] = (
                    ("--tmpfs", path) if path.is_dir() else ("--ro-bind", os.devnull, path)
                )
        if (home := Path.home()).is_dir() and home.parent != home:
            mounts.setdefault(home, ("--bind", spec.home, home))
        return [mounts[path] for path in sorted(mounts)]  # parents before their children

    def _layered(self, folder: Path, spec: SandboxSpec) -> Sequence[str | Path]:
        """Mount the folder at its own path, under an overlay that receives the writes."""
        if self.sharing is Sharing.READ_ONLY or not folder.is_dir():
            return "--ro-bind-try", folder, folder
        layer = spec.layers / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        if spec.installing:
            return "--overlay-src", folder, *_persistent_layer(layer), folder
        installed = ("--overlay-src", layer / "writes") if layer.exists() else ()
        return "--overlay-src", folder, *installed, "--tmp-overlay", folder


def _persistent_layer(layer: Path) -> Sequence[str | Path]:
    for name in ("writes", "work"):
        (layer / name).mkdir(parents=True, exist_ok=True)
    return "--overlay", layer / "writes", layer / "work"


def why_unusable() -> str | None:
    """What an installed bubblewrap says when it cannot start. None if it is not installed."""
    program = shutil.which("bwrap")
    return _try(program).stderr.strip() if program else None


def _works(program: str, *options: str | Path) -> bool:
    return _try(program, *options).returncode == 0


def _try(program: str, *options: str | Path) -> subprocess.CompletedProcess[str]:
    trial = [program, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", *options, "true"]
    return subprocess.run(trial, capture_output=True, text=True, errors="replace", check=False)
