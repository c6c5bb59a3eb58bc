"""A command that is killed as soon as it has changed something on the forge."""

import os
import signal

from fleet.cli.app import app
from fleet.delivery.forges.http import Http
from fleet.git.remote import Remote
from tests.support.forked import detach, forks


def killed_at_first_write(project, args):
    """False if it ended with nothing to write."""
    log = project.root.with_name("doomed.log")
    process = forks.Process(target=_main, args=(project.root, dict(os.environ), log, args))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), log.read_text()
    return process.exitcode != 0


def _main(folder, env, log, args):
    detach(folder, env, log.open("w"))
    push, send = Remote.push, Http.send

    async def doomed_push(*args, **options):
        await push(*args, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    async def doomed_send(*args, **fields):
        answer = await send(*args, **fields)
        if not fields.get("query", "").startswith("query"):
            os.kill(os.getpid(), signal.SIGKILL)
        return answer

    Remote.push, Http.send = doomed_push, doomed_send
    app(args)
