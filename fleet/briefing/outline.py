"""The files of a commit with their symbols. Each blob is parsed once and then cached."""

import asyncio
import io
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from fleet.briefing.symbols import Symbols, symbols_in
from fleet.git.command import Git
from mcp_servers.atomic_write import write_atomically
from mcp_servers.languages import language_of

Outline = Mapping[str, Symbols | None]

_MAX_FILE_BYTES = 300_000  # larger ones are generated
_MAX_FILES = 5000
_MAX_CACHE_BYTES = 100_000_000
_BLOBS_PER_BATCH = 200
_THIRD_PARTY_FOLDERS = {"node_modules", "vendor", "third_party", "dist"}


async def outline_of(git: Git, commit: str, cache: Path) -> Outline:
    files = await _files(git, commit)
    sources = [path for path, blob in files.items() if blob and language_of(path)]
    sources = sorted(sources, key=lambda path: path.count("/"))[:_MAX_FILES]
    keys = {path: f"{files[path]}.{path.rpartition('.')[2]}" for path in sources}
    known = _cached(cache)
    missing = sorted(set(keys.values()) - known.keys())
    for start in range(0, len(missing), _BLOBS_PER_BATCH):
        batch = missing[start : start + _BLOBS_PER_BATCH]
        wanted = "".join(f"{key.partition('.')[0]}\n" for key in batch)
        blobs = os.fsencode(await git("cat-file", "--batch=%(objectsize)", stdin=wanted))
        known |= await asyncio.to_thread(_parse, batch, blobs)
    if missing:
        with suppress(OSError):  # without the cache, the next run parses again
            write_atomically(cache, msgspec.json.encode({key: known[key] for key in keys.values()}))
    return {path: known[keys[path]] if path in keys else None for path in files}


async def _files(git: Git, commit: str) -> dict[str, str | None]:
    """Map each path to its blob id, or to None if the file is not worth parsing."""
    files = {}
    for entry in await git.fields("ls-tree", "-r", "-l", "-z", commit):
        metadata, _, path = entry.partition("\t")
        mode, _, blob, size = metadata.split()
        if path.isprintable() and _THIRD_PARTY_FOLDERS.isdisjoint(path.split("/")):
            is_small_file = (
                mode.startswith("100") and size.isdigit() and int(size) <= _MAX_FILE_BYTES
            )
            files[path] = blob if is_small_file and ".min." not in path else None
    return files


def _parse(keys: list[str], blobs: bytes) -> dict[str, Symbols]:
    stream, parsed = io.BytesIO(blobs), {}
    for key in keys:
        source = stream.read(int(stream.readline()) + 1)
        if language := language_of(key):
            parsed[key] = symbols_in(language, source)
    return parsed


def _cached(cache: Path) -> dict[str, Symbols]:
    """A cache that is missing or damaged counts as empty."""
    with suppress(OSError, UnicodeError, msgspec.DecodeError):
        if cache.is_file() and cache.stat().st_size <= _MAX_CACHE_BYTES:
            return msgspec.json.decode(cache.read_bytes(), type=dict[str, Symbols])
    return {}
