"""Replay real commits as cards: as they are, and with a fault that is hidden from the check.

A scripted model makes each change. The repositories are only read, but their tests run with no
sandbox. They may use pytest, unittest, tape or `go test`.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from benchmarks.evidence import report
from benchmarks.evidence.cases import Case, case_of
from benchmarks.evidence.hidings import HIDINGS
from benchmarks.evidence.replay import replay
from benchmarks.evidence.suite import Suite, runner_of
from benchmarks.scratch import Scratch
from tests.support.scripted_server import ScriptedServer


def _clone(source: Path, folder: Path) -> Scratch:
    clone = Scratch(folder / source.name)
    if not clone.root.exists():
        Scratch(folder).git("clone", "-q", str(source), source.name)
        clone.git("config", "user.name", "bench")
        clone.git("config", "user.email", "bench@localhost")
    return clone


def _cases(clone: Scratch, count: int) -> Iterator[Case]:
    """Of the latest commits that change a file in the project's language."""
    suite, order = Suite(clone, runner_of(clone)), HIDINGS
    listing = ("rev-list", "--first-parent", "--min-parents=1", f"-{count}", "HEAD")
    for commit in clone.git(*listing, "--", f"*{suite.runner.suffix}").split():
        if not (saved := clone.root / ".git" / f"case-{commit}").exists():
            saved.write_bytes(msgspec.json.encode(case_of(suite, commit, order)))
        if not (case := msgspec.json.decode(saved.read_bytes(), type=Case | None)):
            print(f"{clone.root.name} {commit[:7]} is left out: it or its parent fails its tests")
            continue
        if case.hiding:
            turn = [hiding.__name__ for hiding in order].index(case.hiding) + 1
            order = [*order[turn:], *order[:turn]]
        yield case


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.evidence", description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, metavar="REPOSITORY")
    parser.add_argument("--commits", type=int, default=25, help="for each project")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="the cases, for the next run")
    options, server, rows = parser.parse_args(), ScriptedServer(), []
    with tempfile.TemporaryDirectory(prefix="fleet-bench-") as temporary:
        (folder := Path(options.keep or temporary).resolve()).mkdir(exist_ok=True)
        for source in options.repositories:
            clone = _clone(source.resolve(), folder)
            for case in _cases(clone, options.commits):
                rows.append(report.Row(clone.root.name, case, *replay(clone.root, case, server)))
                print(rows[-1], flush=True)
    server.stop()
    verdicts = list(report.verdicts(rows))
    print(*report.tables(rows), "", *verdicts, sep="\n")
    return 0 if all(each.met for each in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
