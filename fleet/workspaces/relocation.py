"""Makes a copy of installed dependencies use its new place instead of the old one.

Installers write absolute paths: into a script's first line, an editable install, or a link.
"""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from mcp_servers.atomic_write import write_atomically

_FILES_WITH_PATHS = (
    *("bin/*", ".bin/*", "pyvenv.cfg", "*.pth", "*.egg-link", "direct_url.json"),
    "site-packages/_*.py",  # the import hooks of editable installs
)
_MAX_BYTES = 1_000_000
# Linux ends an interpreter's path at a space, and older kernels read only this much of the line.
_MAX_SHEBANG_BYTES = 127


def relocate(copy: Path, source: Path, moves: Mapping[Path, Path]) -> None:
    """Point paths under each key of `moves` to its value. `copy` was copied from `source`."""
    for path in _files(copy):
        if path.is_symlink():
            _relink(path, source / path.relative_to(copy), moves)
        elif path == copy or any(map(path.match, _FILES_WITH_PATHS)):
            _rewrite(path, moves)


def _files(root: Path) -> Iterator[Path]:
    if root.is_symlink() or not root.is_dir():
        yield root
        return
    for child in list(root.iterdir()):
        yield from _files(child)


def _relink(link: Path, original: Path, moves: Mapping[Path, Path]) -> None:
    target = Path(os.path.normpath(original.parent / link.readlink()))
    if inside := _moved(target, moves):
        target = Path(os.path.relpath(inside, _moved(original.parent, moves)))
    if target != link.readlink():
        link.unlink()
        link.symlink_to(target)


def _moved(path: Path, moves: Mapping[Path, Path]) -> Path | None:
    old = next(filter(path.is_relative_to, moves), None)
    return moves[old] / path.relative_to(old) if old else None


def _rewrite(file: Path, moves: Mapping[Path, Path]) -> None:
    if file.stat().st_size > _MAX_BYTES or b"\0" in (content := file.read_bytes()):
        return
    names = {str(old): str(new) for old, new in moves.items()}
    names |= {old.as_uri(): new.as_uri() for old, new in moves.items()}
    pattern = rf"(?<![\w./-])({'|'.join(map(re.escape, names))})(?![^/:;,'\"\s)])"
    is_shell = file.name.startswith("activate") and file.suffix != ".py"

    def replacement(found: re.Match[str]) -> str:
        before = found.string[: found.start()]
        is_bare = before.endswith("exec' ") or (is_shell and not before.endswith(("'", '"')))
        return shlex.quote(names[found[0]]) if is_bare else names[found[0]]

    text = os.fsdecode(content)
    if (changed := re.sub(pattern, replacement, text)) != text:
        write_atomically(file, os.fsencode(_with_working_shebang(changed)))


def _with_working_shebang(script: str) -> str:
    """Start Python through the shell if the kernel cannot, as pip does."""
    found = re.match(r"#!(/.*/bin/(?:python|pypy)[\d.]*)( .*)?\n", script)
    if not found or (" " not in found[1] and len(os.fsencode(found[0])) <= _MAX_SHEBANG_BYTES):
        return script
    command = f'"{found[1]}"{found[2] or ""}'
    return f"#!/bin/sh\n'''exec' {command} \"$0\" \"$@\"\n' '''\n{script[found.end() :]}"
