"""Run a command, and kill all of its processes when it exits, on SIGTERM, or when fleet dies.

    python reaper.py FLEET_PID LANDLOCK_RULESET_FD|- COMMAND...

Without bubblewrap there is no process namespace, so this script does that job.

It starts before every command, so it avoids `signal`, `contextlib` and `pathlib`. Importing those
takes as long as starting Python.
"""

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import os
import sys

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_LANDLOCK_RESTRICT_SELF = 446
_WATCHED = {signal.SIGCHLD, signal.SIGTERM, signal.SIGALRM}

_libc = ctypes.CDLL(None)


def main(fleet: int, ruleset: str, argv: list[str]) -> int:
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS drops a signal that nobody handles
    signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
    _follow_parent()
    # Ray kills the direct children of a worker that exits, so a second reaper runs under this one.
    parent, first, child = fleet, os.getpid(), 0
    if sys.platform == "linux" and not (child := os.fork()):
        parent = first
        _follow_parent()
    try:
        child = child or _start(argv, ruleset)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr, flush=True)
        return 127
    try:
        return _wait(child, parent)
    finally:
        _end_descendants(child)


def _follow_parent() -> None:
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # daemons become our children
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    else:
        signal.setitimer(signal.ITIMER_REAL, 1, 1)


def _start(argv: list[str], ruleset: str) -> int:
    """The second reaper is restricted with the command. The first stays out of its reach."""
    if ruleset != "-":
        _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if _libc.syscall(*map(ctypes.c_long, (_LANDLOCK_RESTRICT_SELF, int(ruleset), 0))):
            raise OSError(0, "Landlock refused to confine it")
        os.close(int(ruleset))
    return os.posix_spawnp(
        argv[0], argv, os.environ, setpgroup=0, setsigmask=[], setsigdef=[signal.SIGPIPE]
    )


def _wait(child: int, parent: int) -> int:
    while os.getppid() == parent and signal.sigwait(_WATCHED) != signal.SIGTERM:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
    return 128 + int(signal.SIGTERM)


def _end_descendants(group: int) -> None:
    try:  # noqa: SIM105
        os.killpg(group, signal.SIGKILL)
    except OSError:
        pass
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in _children():
                    os.kill(pid, signal.SIGKILL)
                os.wait()
    except ChildProcessError:
        pass


def _children() -> list[int]:
    pids = os.listdir("/proc") if sys.platform == "linux" else []  # noqa: PTH208
    return [int(pid) for pid in pids if pid.isdigit() and _parent_of(pid) == os.getpid()]


def _parent_of(pid: str) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))  # skips Python's slow shutdown
