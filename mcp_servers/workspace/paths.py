"""Keeping the file tools inside the worktree. They run in fleet's process, outside the sandbox."""

import os
from pathlib import Path, PurePosixPath

from mcp_servers.builtin import ToolFailure
from mcp_servers.sandbox.spec import SandboxSpec


def locate(spec: SandboxSpec, path: str, *, to_change: bool = False) -> Path:
    """Resolve a model's path, following symlinks, and refuse one that the tools may not use."""
    if "\0" in path or PurePosixPath(path).is_absolute():
        raise ToolFailure(f"Use a path relative to the project's root{_example(spec, path)}.")
    real = Path(os.path.realpath(spec.worktree / path))
    if not real.is_relative_to(spec.worktree):
        raise ToolFailure(f"{path} leads out of the project. Use a path inside it.")
    inside = real.relative_to(spec.worktree)
    if ".git" in (part.lower() for part in inside.parts):
        raise ToolFailure("Git's own files are out of reach. Your changes are committed for you.")
    if any(inside.is_relative_to(shared) for shared in spec.shared):
        raise ToolFailure(f"{path} is shared and cannot be changed. To look at it, use bash.")
    if to_change and any(inside.is_relative_to(frozen) for frozen in spec.frozen):
        raise ToolFailure(f"{path} belongs to a submodule. Change only this project's own files.")
    return real


def _example(spec: SandboxSpec, path: str) -> str:
    given = PurePosixPath(path)
    for root in (spec.checkout, spec.worktree):
        if given.is_relative_to(root):
            return f": {given.relative_to(root)}"
    return f", such as {given.name}" if given.name else ""
