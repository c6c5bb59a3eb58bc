"""Tells one installation from another, since a result holds only for the one that gave it."""

import hashlib
from contextlib import suppress
from pathlib import Path

import board
import fleet
import mcp_servers
import subagents
from fleet.evaluation.leaks import OutsideFiles

# What Python's installers, npm, pnpm and Yarn write. Other files, such as caches, change with use.
_RECORDS = ("METADATA", ".package-lock.json", "lock.yaml", ".yarn-integrity", ".yarn-state.yml")


def fingerprint(outside: OutsideFiles) -> str:
    """Of fleet's own code and prompts, and of the packages that the tests can use."""
    folders = [Path(package.__path__[0]) for package in (fleet, subagents, mcp_servers, board)]
    own = (file for each in folders for kind in ("*.py", "*.toml") for file in each.rglob(kind))
    records = (file for name in _RECORDS for file in outside.by_name.get(name, ()))
    digest = hashlib.sha256()
    for file in (*sorted(own), *sorted(records)):
        with suppress(OSError):
            digest.update(file.read_bytes())
    return digest.hexdigest()
