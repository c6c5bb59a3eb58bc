"""Run a command, and kill all of its processes when it exits, on SIGTERM, or when fleet dies.

    python reaper.py FLEET_PID COMMAND...

Without bubblewrap there is no process namespace, so this script does that job.
"""

import contextlib
import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_WATCHED = {signal.SIGCHLD, signal.SIGTERM, signal.SIGALRM}


def main(fleet: int, argv: list[str]) -> int:
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS drops a signal that nobody handles
    signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
    _follow_parent()
    # Ray kills the direct children of a worker that exits, so a second reaper runs under this one.
    parent, first, child = fleet, os.getpid(), 0
    if sys.platform == "linux" and not (child := os.fork()):
        parent = first
        _follow_parent()
    try:
        child = child or os.posix_spawnp(
            argv[0], argv, os.environ, setpgroup=0, setsigmask=[], setsigdef=[signal.SIGPIPE]
        )
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    try:
        return _wait(child, parent)
    finally:
        _end_descendants(child)


def _follow_parent() -> None:
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # daemons become our children
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    else:
        signal.setitimer(signal.ITIMER_REAL, 1, 1)


def _wait(child: int, parent: int) -> int:
    while os.getppid() == parent and signal.sigwait(_WATCHED) != signal.SIGTERM:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
    return 128 + signal.SIGTERM


def _end_descendants(group: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in _children():
                    os.kill(pid, signal.SIGKILL)
                os.wait()


def _children() -> list[int]:
    # Importing pathlib would slow down the start of every command.
    pids = os.listdir("/proc") if sys.platform == "linux" else []  # noqa: PTH208
    return [int(pid) for pid in pids if pid.isdigit() and _parent_of(pid) == os.getpid()]


def _parent_of(pid: str) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
