"""What a command may reach, said apart from how it is enforced."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True, slots=True)
class SandboxSpec:
    worktree: Path
    # The user's checkout. A sandbox that can mount shows the worktree in its place.
    checkout: Path
    # Holds the command's own temp and home folders.
    private: Path
    env: Mapping[str, str]
    readable: Sequence[Path] = ()
    # Out of sight even where they lie under a readable path.
    hidden: Sequence[Path] = ()
    # Relative to the checkout: seen in the worktree, and never changed.
    shared: Sequence[str] = ()
    # Relative to the worktree: read-only.
    frozen: Sequence[str] = ()
    # Package caches: they may seem writable, and are never changed.
    caches: Sequence[Path] = ()
    # The git metadata that it may read: each path as it is seen, and the real one behind it.
    git: Mapping[Path, Path] = field(default_factory=dict)
    installing: bool = False
    network: bool = False
    # The host's loopback ports that it may reach, each with the Unix socket that leads there.
    ports: Mapping[int, Path] = field(default_factory=dict)
    # A guest's own, in place of the one that ends with the workspace.
    lasting_home: Path | None = None
    # Where its FLEET_SLOT numbers start, on a machine that has several launchers.
    first_slot: int = 0

    @property
    def temp(self) -> Path:
        return self.private / "tmp"

    @property
    def home(self) -> Path:
        return self.lasting_home or self.private / "home"

    @property
    def layers(self) -> Path:
        return self.private / "layers"

    def is_plain(self, path: str) -> bool:
        """Whether this place in the worktree is where it seems, with no symlink on the way."""
        return Path(os.path.realpath(self.worktree / path)) == self.worktree / path


@dataclass(frozen=True, slots=True)
class Launch:
    """A process, ready to be started in a session of its own."""

    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    # Sent to its process group, this ends its whole tree.
    stop_signal: signal.Signals = signal.SIGTERM


class Sharing(Enum):
    """How a sandbox can show a folder of the checkout inside a worktree."""

    NONE = auto()
    READ_ONLY = auto()
    # It seems writable, and the writes end with each command.
    THROWAWAY = auto()
    # The same, and a command that is `installing` leaves its writes for the cell's later ones.
    LAYERED = auto()


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def gaps(self) -> str:
        """What it leaves open."""

    @property
    def sharing(self) -> Sharing: ...

    def confine(self, argv: Sequence[str], spec: SandboxSpec) -> Launch: ...


# For the modules here that stand alone. It imports nothing from the user.
PYTHON = (os.path.realpath(sys.executable), "-I", "-S")


def script(name: str) -> str:
    return str(Path(__file__).with_name(name))


def with_reaper(argv: Sequence[str]) -> list[str]:
    """The command under a warden, so that none of its processes outlives it or us."""
    return [*PYTHON, script("reaper.py"), str(os.getpid()), *argv]
