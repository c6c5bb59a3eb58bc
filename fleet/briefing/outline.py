"""The files of a commit with their symbols. Each blob is parsed once and then cached."""

import asyncio
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from board.concurrency import CORES, task_group
from fleet.briefing import parsing
from fleet.briefing.symbols import Symbols
from fleet.git import sparse
from fleet.git.command import Git
from fleet.git.repository import Repository
from fleet.project import Project
from mcp_servers.atomic_write import write_atomically
from mcp_servers.languages import language_of

Outline = Mapping[str, Symbols | None]

_MAX_FILE_BYTES = 300_000  # larger ones are generated
_MAX_FILES = 5000
_MAX_CACHE_BYTES = 100_000_000
_BLOBS_PER_BATCH = 200
_MAX_PROCESSES = 8
_THIRD_PARTY_FOLDERS = {"node_modules", "vendor", "third_party", "dist"}

# With a lock for each cache, a run waits for `fill_cache`, and does not parse the same files.
_locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


def cache_of(project: Project) -> Path:
    return project.board_folder / "symbols.json"


async def fill_cache(project: Project) -> None:
    """If there is no cache yet, parse the checked-out commit. Cards start from one much like it."""
    if not cache_of(project).exists():
        await outline_of(project.repository, "HEAD", cache_of(project))


async def outline_of(repository: Repository, commit: str, cache: Path) -> Outline:
    async with _locks.setdefault(cache, asyncio.Lock()):
        return await _outline(repository, commit, cache)


async def _outline(repository: Repository, commit: str, cache: Path) -> Outline:
    files = await _files(repository, commit)
    sources = [path for path, blob in files.items() if blob]
    sources = sorted(sources, key=lambda path: path.count("/"))[:_MAX_FILES]
    keys = {path: f"{files[path]}.{path.rpartition('.')[2]}" for path in sources}
    known = _cached(cache)
    if missing := sorted(set(keys.values()) - known.keys()):
        known |= await _parse_all(repository.git, missing)
        with suppress(OSError):  # without the cache, the next run parses again
            write_atomically(cache, msgspec.json.encode({key: known[key] for key in keys.values()}))
    return {path: known[keys[path]] if path in keys else None for path in files}


async def _files(repository: Repository, commit: str) -> dict[str, str | None]:
    """Map each path to its blob id, or to None if the file is not worth parsing."""
    files: dict[str, str | None] = {}
    git, left_out, missing = repository.git, set[str](), set[str]()
    if (await repository.settings()).is_sparse:
        left_out, missing = await sparse.left_out(git), await sparse.missing_blobs(git, commit)
    for entry in await git.fields("ls-tree", "-r", "-z", commit):
        metadata, _, path = entry.partition("\t")
        mode, _, blob = metadata.split()
        is_third_party = not _THIRD_PARTY_FOLDERS.isdisjoint(path.split("/"))
        if path.isprintable() and not is_third_party and path not in left_out:
            is_source = mode.startswith("100") and language_of(path) and ".min." not in path
            files[path] = blob if is_source and blob not in missing else None
    blobs = list(filter(None, files.values()))
    sizes = zip(blobs, await repository.objects.sizes(blobs), strict=True)
    small = {blob for blob, size in sizes if size is not None and size <= _MAX_FILE_BYTES}
    return {path: blob if blob in small else None for path, blob in files.items()}


async def _parse_all(git: Git, keys: list[str]) -> dict[str, Symbols]:
    cores, parsed = asyncio.Semaphore(min(CORES, _MAX_PROCESSES)), dict[str, Symbols]()

    async def parse(batch: list[str]) -> None:
        wanted = "".join(f"{key.partition('.')[0]}\n" for key in batch)
        async with cores:
            blobs = os.fsencode(await git("cat-file", "--batch=%(objectsize)", stdin=wanted))
            parsed.update(await parsing.parse(batch, blobs))

    processes = min(CORES, _MAX_PROCESSES, len(keys) // parsing.MIN_FILES_PER_PROCESS)
    batches = max(processes, math.ceil(len(keys) / _BLOBS_PER_BATCH))
    async with task_group() as group:
        for start in range(batches):
            group.create_task(parse(keys[start::batches]))
    return parsed


def _cached(cache: Path) -> dict[str, Symbols]:
    """A cache that is missing or damaged counts as empty."""
    with suppress(OSError, UnicodeError, msgspec.DecodeError):
        if cache.is_file() and cache.stat().st_size <= _MAX_CACHE_BYTES:
            return msgspec.json.decode(cache.read_bytes(), type=dict[str, Symbols])
    return {}
