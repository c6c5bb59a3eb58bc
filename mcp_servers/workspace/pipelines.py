"""Finds the failures that a pipe hides, as in `pytest | tail`.

`set -o pipefail` would change what a line does: `yes | head -1 && make` would skip `make`. So traps
only record the exit codes of each pipeline, and the line runs as it was written.
"""

import os
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mcp_servers.sandbox.launcher import SHELL, Completed, Launcher
from mcp_servers.sandbox.output import Output

_SIGPIPE = 141
_MAX_RECORD_BYTES = 1000
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
_HEAD = re.compile(r"\|&?\s*head\b")
# A program that ignores SIGPIPE reports it instead. Python exits with 120 if its last flush fails.
_BROKEN_PIPE = re.compile(r"Broken ?pipe|\bEPIPE\b", re.IGNORECASE)
_FLUSH_FAILED = 120
_CUT_SHORT = "A pipe closed before its command had ended, so that command's result is unknown."

# The record has two lines: the codes of the last pipeline, and of the last that hid a failure.
# Passing "$_" keeps its value, and dropping standard error keeps the traps out of `set -x`.
_TRAPS = r"""
_fleet_record="$TMPDIR/$2" _fleet_hidden=
shift 2
_fleet_note() { case ${1//141/0} in *[1-9]*" 0") _fleet_hidden=$1;; esac; }
_fleet_save() { printf '%s\n%s' "$1" "$_fleet_hidden" >|"$_fleet_record" || :; }
trap '{ _fleet_save "${PIPESTATUS[*]}"; } 2>/dev/null' EXIT
trap '{ _fleet_note "${PIPESTATUS[*]}" "$_"; } 2>/dev/null' DEBUG
"""


async def run(launcher: Launcher, command: str, seconds: float, output: Output) -> Completed:
    """Run a shell line. It fails if any command of its last pipeline does."""
    if SHELL != "bash" or not _PIPE.search(command):
        return await launcher.shell(command, seconds, output)
    record = launcher.spec.temp / f".pipelines-{secrets.token_hex(4)}"
    try:
        # As an argument, the traps shift no line numbers, and stay out of error messages.
        argv = [SHELL, "-c", f'eval "$1"; {command}', SHELL, _TRAPS, record.name]
        done = await launcher.run(argv, seconds, output)
        last, hidden = _read(record)
    finally:
        with suppress(OSError):
            record.unlink()
    return launcher.explained(_judged(command, done, last, hidden))


def _judged(command: str, done: Completed, last: list[int], hidden: list[int]) -> Completed:
    if not done.ok:
        is_from_pipeline = len(last) > 1 and last[-1] == done.exit_code
        return done.with_notes(f"The pipeline's {_codes(last)}.") if is_from_pipeline else done
    failures = [code for code in last if code not in (0, _SIGPIPE)] if last[-1:] == [0] else []
    if not (codes := last if failures else hidden):
        return done
    has_head = _HEAD.search(command)
    if has_head and (_FLUSH_FAILED in codes or _BROKEN_PIPE.search(done.output)):
        return done.with_notes(_CUT_SHORT)
    doubt = " If head cut it short, that may be why." if has_head and done.output else ""
    which = "The" if failures else "An earlier"
    note = f"{which} pipeline's {_codes(codes)}, so a command in it failed.{doubt}"
    return Completed(failures[-1] if failures else 0, done.output).with_notes(note)


def _codes(codes: Sequence[int]) -> str:
    return f"commands exited with {' | '.join(map(str, codes))}"


def _read(record: Path) -> tuple[list[int], list[int]]:
    """There is no record after `exec`, a time-out, or an EXIT trap of the line's own."""
    text = b""
    # Commands can write to this folder, so the file may have become a link or a named pipe.
    with suppress(OSError):
        handle = os.open(record, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            text = os.read(handle, _MAX_RECORD_BYTES)
        finally:
            os.close(handle)
    last, _, hidden = text.partition(b"\n")
    return _numbers(last), _numbers(hidden)


def _numbers(line: bytes) -> list[int]:
    return [int(code) for code in re.findall(rb"\d{1,3}", line)]
