"""What a command may access, independent of the sandbox that enforces it."""

import os
import signal
import sys
from collections.abc import Collection, Container, Mapping, Sequence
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
    # Hidden even if they are under a readable path.
    hidden: Sequence[Path] = ()
    # Paths relative to the checkout that appear in the worktree. The originals never change.
    shared: Sequence[str] = ()
    # Read-only paths, relative to the worktree.
    frozen: Sequence[str] = ()
    # Package caches. They may appear writable, but the originals never change.
    caches: Sequence[Path] = ()
    # The stand-in git directory, which commands may change.
    git_dir: Path | None = None
    # Read-only paths that stand in for others. Maps each path in the sandbox to the real path.
    mounts: Mapping[Path, Path] = field(default_factory=dict)
    installing: bool = False
    # Whether the whole network is open.
    network: bool = False
    # If it is not: the loopback ports that lead out of the sandbox.
    ports: Sequence[int] = ()
    # A prefix that puts a command in its workspace's network namespace, if that has one.
    enter_network: Sequence[str] = ()
    # To explain failures: the paths in the checkout's index, and the variables kept from commands.
    in_git: Container[str] = ()
    withheld: Collection[str] = ()
    # An external agent's home folder. Other commands get one that is deleted with the workspace.
    persistent_home: Path | None = None
    # A temp folder outside `private`, whose path would be too long for a socket.
    short_temp: Path | None = None
    # The first FLEET_SLOT number. Each launcher process on a machine has its own range.
    first_slot: int = 0

    @property
    def temp(self) -> Path:
        return self.short_temp or self.private / "tmp"

    @property
    def home(self) -> Path:
        return self.persistent_home or self.private / "home"

    @property
    def layers(self) -> Path:
        return self.private / "layers"

    def is_plain(self, path: str) -> bool:
        """Whether this path in the worktree passes through no symlink."""
        return Path(os.path.realpath(self.worktree / path)) == self.worktree / path


@dataclass(frozen=True, slots=True)
class Launch:
    """A process, ready to be started in a session of its own."""

    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    # Sending this signal to the process group stops the whole process tree.
    stop_signal: signal.Signals = signal.SIGTERM
    # File descriptors that the process inherits. `Launcher.prepare` closes them afterwards.
    handles: Sequence[int] = ()


class Sharing(Enum):
    """How a sandbox can show a folder of the checkout inside a worktree."""

    NONE = auto()
    READ_ONLY = auto()
    # The folder appears writable, and writes are discarded after each command.
    THROWAWAY = auto()
    # Like THROWAWAY, but later commands in the workspace see what an `installing` command wrote.
    LAYERED = auto()


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def gaps(self) -> str:
        """What this sandbox does not protect against, in words for the user."""

    @property
    def sharing(self) -> Sharing: ...

    def confine(self, argv: Sequence[str], spec: SandboxSpec) -> Launch: ...


# Runs this package's standalone scripts. The flags keep Python from importing the user's code.
PYTHON = (os.path.realpath(sys.executable), "-I", "-S")


def script(name: str) -> str:
    return str(Path(__file__).with_name(name))


def with_reaper(argv: Sequence[str], landlock_ruleset: int | None = None) -> list[str]:
    """Wrap a command in reaper.py, so that none of its processes outlives it or fleet."""
    ruleset = "-" if landlock_ruleset is None else str(landlock_ruleset)
    return [*PYTHON, script("reaper.py"), str(os.getpid()), ruleset, *argv]
