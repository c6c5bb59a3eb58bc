"""Keeps which tests passed on recent trees, so that a card's base need not be checked again."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from fleet.test_results.cases import CheckResult
from mcp_servers.atomic_write import write_atomically

_KEPT = 200


@dataclass(frozen=True)
class ResultCache:
    """A result that cannot be read or written only costs a run."""

    folder: Path
    setup: Sequence[str]

    def get(self, tree: str, command: str) -> CheckResult | None:
        with suppress(OSError, msgspec.MsgspecError):
            return msgspec.json.decode(self._file(tree, command).read_bytes(), type=CheckResult)
        return None

    def put(self, tree: str, command: str, result: CheckResult) -> None:
        if not result.ok:
            return
        cases = {key: replace(case, message="") for key, case in result.cases.items()}
        bare = CheckResult(0, "", cases=cases, seconds=result.seconds)
        with suppress(OSError):
            self.folder.mkdir(exist_ok=True)
            write_atomically(self._file(tree, command), msgspec.json.encode(bare))
            if len(files := list(self.folder.iterdir())) > 2 * _KEPT:
                for file in sorted(files, key=lambda each: each.stat().st_mtime)[:-_KEPT]:
                    file.unlink()

    def _file(self, tree: str, command: str) -> Path:
        return self.folder / hashlib.sha256(ascii([tree, command, self.setup]).encode()).hexdigest()
