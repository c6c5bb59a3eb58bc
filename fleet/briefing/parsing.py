"""Parses many files on all cores. Tree-sitter holds the GIL, so that takes other processes.

As a program, this is one of those processes.
"""

import asyncio
import io
import os
import sys
from contextlib import suppress

import msgspec

from fleet.briefing.symbols import Symbols, symbols_in
from mcp_servers.languages import language_of

# With fewer, starting a process takes longer than it saves.
MIN_FILES_PER_PROCESS = 20


async def parse(keys: list[str], blobs: bytes) -> dict[str, Symbols]:
    """A key ends in its file's suffix. In `blobs`, each file follows a line with its size."""
    if len(keys) >= MIN_FILES_PER_PROCESS:
        with suppress(OSError, msgspec.DecodeError):  # the process could not start, or died
            return await _in_another_process(keys, blobs)
    return await asyncio.to_thread(_parse, keys, blobs)


async def _in_another_process(keys: list[str], blobs: bytes) -> dict[str, Symbols]:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__, *keys),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        output, _ = await process.communicate(blobs)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return msgspec.json.decode(output, type=dict[str, Symbols])


def _parse(keys: list[str], blobs: bytes) -> dict[str, Symbols]:
    stream, parsed = io.BytesIO(blobs), {}
    for key in keys:
        source = stream.read(int(stream.readline()) + 1)
        if language := language_of(key):
            parsed[key] = symbols_in(language, source)
    return parsed


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(_parse(sys.argv[1:], sys.stdin.buffer.read())))
