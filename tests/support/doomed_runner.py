"""`fleet run` in a process of its own, which can kill itself right after a given durable step."""

import itertools
import os
import signal

import aiosqlite

from fleet.cli.app import app
from fleet.gates import turns
from fleet.git.command import Git
from fleet.workspaces.lease import Lease
from mcp_servers.hub.hub import Hub
from tests.support.forked import detach

WRITING = {
    "update-ref",
    "symbolic-ref",
    "worktree",
    "read-tree",
    "update-index",
    "commit-tree",
    "merge",
}


def main(folder, env, log, args, last_step, *, slow_checks=False):
    detach(folder, env, log.open("w"))
    turns.SLOW_SECONDS = 0 if slow_checks else 1000
    steps = itertools.count(1)

    def step():
        if next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)

    _after_async(aiosqlite.Connection, "commit", step)
    _after_async(Hub, "call", step)
    _after(Lease, "write", lambda *_: step())
    _after(Lease, "drop", lambda *_: step())
    _after(Git, "_execute", lambda _, args, __: args[0] in WRITING and args[1] != "list" and step())
    app(args)


def _after(owner, name, hook):
    original = getattr(owner, name)

    def hooked(*args):
        result = original(*args)
        hook(*args)
        return result

    setattr(owner, name, hooked)


def _after_async(owner, name, hook):
    original = getattr(owner, name)

    async def hooked(*args, **kwargs):
        result = await original(*args, **kwargs)
        hook()
        return result

    setattr(owner, name, hooked)
