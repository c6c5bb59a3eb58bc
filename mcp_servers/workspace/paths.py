"""Keeping the file tools inside the worktree. They run in fleet's process, outside the sandbox."""

import os
from pathlib import Path, PurePosixPath

from mcp_servers.errors import ToolFailure
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.sandbox.spec import SandboxSpec, Sharing

_MAX_ROOT_PARTS = 8


def locate(launcher: Launcher, path: str, *, to_change: bool = False) -> Path:
    """Resolve a model's path, following symlinks, and refuse one that the tools may not use."""
    if "\0" in path:
        raise ToolFailure("The path holds a NUL. Use a path relative to the project's root.")
    root, rest = _split(launcher, PurePosixPath(path))
    real = Path(os.path.realpath(root / rest))
    if not real.is_relative_to(root):
        raise ToolFailure(f"{path} leads out of the project. Use a path inside it.")
    if root == launcher.spec.worktree:
        _check(launcher.spec, path, real.relative_to(root), to_change)
    return real


def _split(launcher: Launcher, path: PurePosixPath) -> tuple[Path, PurePosixPath]:
    """The real folder that the path starts from, and the rest. It means what it does in `bash`."""
    spec = launcher.spec
    temp_names = ["$TMPDIR", "${TMPDIR}", str(spec.temp)]
    if launcher.sandbox.sharing is not Sharing.NONE:  # a sandbox that can mount puts it there
        temp_names.append("/tmp")
    roots = {str(spec.worktree): spec.worktree, str(spec.checkout): spec.worktree}
    for name, root in (roots | dict.fromkeys(temp_names, spec.temp)).items():
        if path.is_relative_to(name):
            return root, path.relative_to(name)
    if path.is_absolute():
        raise ToolFailure(f"{path} is outside the project and $TMPDIR. {_advice(spec, path)}")
    return spec.worktree, path


def _advice(spec: SandboxSpec, outside: PurePosixPath) -> str:
    """Models make up a root, such as /testbed. But /etc/hosts may be meant as it stands."""
    for start in range(1, _MAX_ROOT_PARTS + 2):
        end = Path(*outside.parts[start:])
        real = Path(os.path.realpath(spec.worktree / end))
        if real.is_relative_to(spec.worktree) and real.is_file():
            return f"For the project's own file, give the path {end}."
    return "Use a path relative to the project's root, or use bash."


def _check(spec: SandboxSpec, path: str, inside: Path, to_change: bool) -> None:
    if ".git" in (part.lower() for part in inside.parts):
        raise ToolFailure("Git's own files are out of reach. Your changes are committed for you.")
    if any(inside.is_relative_to(shared) for shared in spec.shared):
        raise ToolFailure(f"{path} is shared and cannot be changed. To look at it, use bash.")
    if to_change and any(inside.is_relative_to(frozen) for frozen in spec.frozen):
        raise ToolFailure(f"{path} belongs to a submodule. Change only this project's own files.")
