"""Restrict this process with Landlock, then exec a command.

python landlock_exec.py '{"read": [PATH], "write": [PATH], "ports": [PORT] or null}' COMMAND...
"""

import ctypes
import json
import os
import signal
import stat
import struct
import sys
from typing import Any

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_RULE, _PORT_RULE = 1, 2
_PR_SET_NO_NEW_PRIVS = 38

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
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


def restrict(read: list[str], write: list[str], ports: list[int] | None) -> None:
    version = abi()
    everything = (1 << (15 if version >= TRUNCATE_ABI else 14)) - 1
    network = _CONNECT_TCP if ports is not None and version >= NETWORK_ABI else 0
    scopes = _SIGNALS_AND_ABSTRACT_SOCKETS if version >= SCOPE_ABI else 0
    ruleset = _syscall(_CREATE_RULESET, struct.pack("QQQ", everything, network, scopes), 24, 0)
    for paths, rights in ((read, _READ), (write, everything & ~_MAKE_DEVICES)):
        for path in paths:
            _allow_path(ruleset, path, rights)
    for port in (ports or ()) if network else ():
        _syscall(_ADD_RULE, ruleset, _PORT_RULE, struct.pack("QQ", _CONNECT_TCP, port), 0)
    ctypes.CDLL(None).prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _syscall(_RESTRICT_SELF, ruleset, 0)


def _allow_path(ruleset: int, path: str, rights: int) -> None:
    try:
        handle = os.open(path, getattr(os, "O_PATH", 0))
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(handle).st_mode):
        rights &= _ON_FILES
    _syscall(_ADD_RULE, ruleset, _PATH_RULE, struct.pack("=Qi", rights, handle), 0)
    os.close(handle)


def _syscall(*arguments: Any) -> int:
    typed = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result = int(ctypes.CDLL(None, use_errno=True).syscall(*typed))
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock refused")
    return result


if __name__ == "__main__":
    restrict(**json.loads(sys.argv[1]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])
