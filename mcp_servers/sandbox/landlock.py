"""Builds a Landlock ruleset. reaper.py applies it to a command."""

import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

_CREATE_RULESET, _ADD_RULE = 444, 445
_PATH_RULE, _PORT_RULE = 1, 2

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
_EVERYTHING = (1 << 15) - 1
_MAKE_DEVICES = 1 << 6 | 1 << 11
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_CONNECT_TCP = 1 << 1
_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11

# The Landlock ABI version that introduced each feature.
TRUNCATE_ABI, NETWORK_ABI, SCOPE_ABI = 3, 4, 6


def abi() -> int:
    """The version of the kernel's Landlock, or 0 where there is none."""
    try:
        return _syscall(_CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def ruleset(read: Iterable[Path], write: Iterable[Path], ports: Iterable[int] | None) -> int:
    """A file descriptor for these rules. With `ports` as None, any connection is allowed."""
    version = abi()
    network = _CONNECT_TCP if ports is not None and version >= NETWORK_ABI else 0
    scopes = _SIGNALS_AND_ABSTRACT_SOCKETS if version >= SCOPE_ABI else 0
    rules = _syscall(_CREATE_RULESET, struct.pack("QQQ", _EVERYTHING, network, scopes), 24, 0)
    for paths, rights in ((read, _READ), (write, _EVERYTHING & ~_MAKE_DEVICES)):
        for path in paths:
            _allow_path(rules, path, rights)
    for port in (ports or ()) if network else ():
        _syscall(_ADD_RULE, rules, _PORT_RULE, struct.pack("QQ", _CONNECT_TCP, port), 0)
    return rules


def _allow_path(rules: int, path: Path, rights: int) -> None:
    try:
        handle = os.open(path, getattr(os, "O_PATH", 0))
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(handle).st_mode):
        rights &= _ON_FILES
    _syscall(_ADD_RULE, rules, _PATH_RULE, struct.pack("=Qi", rights, handle), 0)
    os.close(handle)


def _syscall(*arguments: Any) -> int:
    typed = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result = int(_libc().syscall(*typed))
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock refused")
    return result


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
