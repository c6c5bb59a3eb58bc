"""`fleet` in a process of its own, forked from one that has already imported it.

A new interpreter spends two seconds on imports before `fleet run` does anything.
"""

import contextlib
import gc
import multiprocessing
import os
import sys

# What a run loads only once it needs it.
import git  # noqa: F401
import httpcore  # noqa: F401
import networkx  # noqa: F401

import fleet.__main__
import fleet.api.running
import fleet.cli.app
import fleet.cli.progress

forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload([__name__])


class Forked:
    """As much of `Popen` as the tests use. Both of its streams go to `stdout`."""

    def __init__(self, folder, args):
        reader, writer = forks.Pipe(duplex=False)
        # The fork server needs a real stderr to start, and Textual replaces it.
        with reader, writer, contextlib.redirect_stderr(sys.__stderr__):
            self._process = forks.Process(
                target=_main, args=(folder, dict(os.environ), writer, args)
            )
            self._process.start()
            self.stdout = os.fdopen(os.dup(reader.fileno()))
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.wait()

    @property
    def returncode(self):
        return self._process.exitcode

    def wait(self):
        self._process.join()
        return self.returncode

    def communicate(self):
        said = self.stdout.read()
        self.wait()
        return said, None

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()


def detach(folder, env, output):
    """Become what a shell would have started in `folder`."""
    gc.freeze()  # a collection would copy every page that is shared with the parent
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output.fileno(), stream.fileno())
    output.close()


def _main(folder, env, output, args):
    detach(folder, env, output)
    sys.argv = ["fleet", *args]
    fleet.__main__.main()
