"""Remembers what each MCP tool said when it was first seen, or last accepted by `fleet trust`."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fleet.project import Project
from mcp_servers.atomic_write import write_atomically

# For each name, the digests of the accepted text and of the latest.
_Record = dict[str, tuple[str, str]]


def changed_among(project: Project, texts: Mapping[str, str]) -> list[str]:
    record = _load(project)
    for name, text in texts.items():
        digest = hashlib.sha256(ascii(text).encode()).hexdigest()
        record[name] = record.get(name, (digest,))[0], digest
    if texts:
        _save(project, record)
    return [name for name in texts if len(set(record[name])) > 1]


def accept_changes(project: Project) -> list[str]:
    """Only those that have been reported. Returns their names."""
    record = _load(project)
    if changed := [name for name, (accepted, latest) in record.items() if accepted != latest]:
        _save(project, {name: (latest, latest) for name, (_, latest) in record.items()})
    return changed


def _file(project: Project) -> Path:
    return project.home / "accepted-tools.json"


def _load(project: Project) -> _Record:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {name: (a, b) for name, (a, b) in json.loads(_file(project).read_bytes()).items()}
    return {}


def _save(project: Project, record: _Record) -> None:
    project.make_home()
    write_atomically(_file(project), json.dumps(record).encode())
