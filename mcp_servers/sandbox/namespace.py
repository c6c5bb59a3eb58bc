"""A network namespace that outlasts one command, so that several can share a loopback.

This file runs once inside the new namespace, as `python namespace.py PORT...`. It listens on the
ports, and sends the namespace and the listeners to fleet over standard input. Fleet's handles then
keep the namespace alive, and fleet serves those ports from outside it.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_KINDS = ("user", "net")


class Namespace:
    def __init__(self, bwrap: str, python: Sequence[str], ports: Sequence[int]) -> None:
        """Raises OSError if it cannot be made. The port 0 stands for any free one."""
        argv = [bwrap, "--unshare-user-try", "--unshare-net", "--dev-bind", "/", "/"]
        argv += ["--cap-add", "CAP_NET_ADMIN", "--cap-add", "CAP_NET_BIND_SERVICE"]
        argv += [*python, __file__, *map(str, ports)]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            done = subprocess.run(argv, stdin=theirs.fileno(), capture_output=True, check=False)
            if done.returncode:
                raise OSError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
            handles = [socket.recv_fds(ours, 1, 1)[1][0] for _ in (*_KINDS, *ports)]
        for handle in handles:
            os.set_inheritable(handle, False)
        self._user, self._net, *listeners = handles
        self.listeners = [socket.socket(fileno=handle) for handle in listeners]

    @property
    def enter(self) -> list[str]:
        """A prefix that runs a command in this namespace."""
        handles = f"/proc/{os.getpid()}/fd"
        # Root needs no user namespace, and gets none where they are forbidden.
        is_own = os.path.samestat(os.fstat(self._user), Path("/proc/self/ns/user").stat())
        user = [] if is_own else [f"--user={handles}/{self._user}", "--preserve-credentials"]
        return ["nsenter", *user, f"--net={handles}/{self._net}"]

    def close(self) -> None:
        os.close(self._user)
        os.close(self._net)


def main(ports: list[str]) -> None:
    # Without TIME_WAIT, a server that has ended leaves its port free for the next command.
    with suppress(OSError):
        Path("/proc/sys/net/ipv4/tcp_max_tw_buckets").write_text("0")
    handles = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in _KINDS]
    handles += [socket.create_server(("127.0.0.1", int(port))).detach() for port in ports]
    fleet = socket.socket(fileno=0)
    for handle in handles:
        socket.send_fds(fleet, [b"."], [handle])


if __name__ == "__main__":
    main(sys.argv[1:])
