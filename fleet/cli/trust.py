"""`fleet trust`, and the question that other commands ask in its place."""

import os
import signal
import sys
from pathlib import Path

from board.errors import Refused
from fleet.cli.output import complain, say
from fleet.formatting import escape_controls
from fleet.project import Project


async def trust() -> None:
    """Accept what this checkout's config would start, open or send."""
    from fleet.accepted_tools import accept_changes
    from fleet.api.trust import accept, requested

    project = await Project.find(Path.cwd())
    accept(project, lines := requested(project))
    if changed := accept_changes(project):
        say(f"Accepted the changes in: {', '.join(changed)}")
    if lines:
        say(f"Accepted. For {project.checkout}, fleet may:\n{_listing(lines)}")
    else:
        say("This checkout's files start, open and send nothing beyond your own settings.")


def can_ask() -> bool:
    """Whether a person is at the terminal. Some CI services give their jobs one too."""
    return sys.stdin.isatty() and sys.stderr.isatty() and not os.environ.get("CI")


def ask_if_new(project: Project) -> None:
    from fleet.api.trust import accept, not_yet_accepted

    if not (lines := not_yet_accepted(project)):
        return
    complain(f"The files in {project.checkout} would have fleet:\n{_listing(lines)}")
    if _answer("Do you trust them? [y/N] ") not in ("y", "yes"):
        raise Refused("Nothing was started.", "Change those settings, or run `fleet trust`.")
    accept(project, lines)


def _listing(lines: list[str]) -> str:
    # A line break in a command must not pass for the start of another item.
    return "\n".join(f"  - {escape_controls(line)}".replace("\n", r"\n") for line in lines)


def _answer(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    # The event loop's handler for Ctrl-C cannot run while this waits.
    previous = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return sys.stdin.buffer.readline().decode(errors="replace").strip().lower()
    finally:
        signal.signal(signal.SIGINT, previous)
