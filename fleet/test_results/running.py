"""Runs a check so that its frameworks report each test, and reads what they left."""

import os
import re
import secrets
import shutil
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

from board.concurrency import with_timeout
from fleet import folders
from fleet.test_results import pipes
from fleet.test_results.cases import Case, CheckResult, by_id
from fleet.test_results.frameworks import Traces, cargo, go, jest, junit, node, python
from mcp_servers.sandbox.launcher import SHELL, Completed
from mcp_servers.sandbox.output import GAP
from mcp_servers.text import encodable, without_terminal_codes

_ALL = (python.PYTEST, python.UNITTEST, jest.JEST, node.NODE, go.GO, cargo.CARGO, junit.JUNIT)
FRAMEWORKS = {each.name: each for each in _ALL}

MAX_REPORT_BYTES = 50_000_000
_MAX_SELECTED = 200
_SLOWDOWN, _GRACE_SECONDS = 10, 60
_NOISE = re.compile(rf"^(?:{'|'.join(each.noise for each in _ALL if each.noise)})(?:\n|\Z)", re.M)
_CUTS_OUTPUT = re.compile(r"\|&?\s*(?:tail|head|grep|sed|awk)\b")
# By these the hooks know a run that a test has started. Fleet itself may be such a run.
_INSIDE_A_TEST = "PYTEST_CURRENT_TEST JEST_WORKER_ID VITEST NODE_TEST_CONTEXT"
_VALUE = re.compile(r"\$\([^()]*\)")
_DAMAGED = (ParseError, ValueError, LookupError, TypeError, RecursionError)


@dataclass(frozen=True, slots=True)
class Selected:
    """Which of a check's tests to run."""

    # With none, all.
    cases: Sequence[Case] = ()
    # Whether the rest should run if a file of tests cannot be loaded.
    keeps_going: bool = False


ALL = Selected()


def can_select(cases: Sequence[Case]) -> bool:
    """Whether these tests can run without the others."""
    return 0 < len(cases) <= _MAX_SELECTED and all(
        FRAMEWORKS[case.framework].select and re.search(r"\w", case.function) for case in cases
    )


async def in_time(check: Awaitable[CheckResult], usual_seconds: float | None) -> CheckResult:
    """Code that is run with other tests than its own may never end."""
    if usual_seconds is None:
        return await check
    limit = _SLOWDOWN * usual_seconds + _GRACE_SECONDS
    return await with_timeout(limit, check) or CheckResult(None, "")


def is_refused(result: Completed) -> bool:
    """Whether the command has failed only for being asked to report."""
    return result.exit_code == 4 and ": --junitxml=" in result.output


def report_globs(root: Path, configured: Sequence[str]) -> list[str]:
    """Where in a project its own tools write JUnit XML."""
    usual = (globs for sign, globs in junit.USUAL_PLACES.items() if any(root.glob(sign)))
    return [*configured, *(glob for globs in usual for glob in globs)]


@dataclass(frozen=True)
class CheckRun:
    command: str
    # Inside the command's $TMPDIR. It has the hooks, and takes the reports.
    folder: Path

    @classmethod
    @contextmanager
    def within(cls, temp: Path, command: str) -> Iterator["CheckRun"]:
        run = cls(command, temp / f".fleet-{secrets.token_hex(4)}")
        try:
            skipped = shutil.ignore_patterns("__pycache__")
            shutil.copytree(Path(__file__).with_name("hooks"), run.folder / "hooks", ignore=skipped)
            yield run
        finally:
            folders.remove(run.folder)

    def argv(self, selected: Selected) -> list[str]:
        lines = [f'export FLEET_REPORTS="$TMPDIR/{self.folder.name}"', *(f.prelude for f in _ALL)]
        lines += [f"unset {_INSIDE_A_TEST}"]
        lines += [python.KEEP_GOING] if selected.keeps_going else []
        for framework in _ALL if can_select(selected.cases) else ():
            own = [case for case in selected.cases if case.framework == framework.name]
            lines += [framework.select(own)] if own and framework.select else []
        command = pipes.unmasked(self.command)
        # As an argument, the prelude shifts no line numbers, and stays out of error messages.
        return [SHELL, "-c", f'eval "$1"; shift; {command}', SHELL, "\n".join(lines)]

    def result(
        self, done: Completed, in_project: Iterable[Path], relative: Callable[[str], str]
    ) -> CheckResult:
        """`in_project` are the project's own reports. `relative` shortens the worktree's paths."""
        files = {f"{junit.PREFIX}{number}": path for number, path in enumerate(in_project)}
        files |= {p.name: p for p in self.folder.glob("*-*") if not p.name.endswith("-nested")}
        is_whole = not (GAP in done.output or _CUTS_OUTPUT.search(_VALUE.sub("", self.command)))
        cases: list[Case] = []
        with suppress(*_DAMAGED):
            traces = Traces(done.output if is_whole else "", _read(files))
            cases = [case for framework in _ALL for case in framework.read(traces)]

        def plain(text: str) -> str:
            return relative(without_terminal_codes(encodable(text)))

        tidy = (
            replace(c, group=plain(c.group), name=plain(c.name), message=plain(c.message))
            for c in cases
        )
        output = _NOISE.sub("", done.output).strip("\n")
        return CheckResult(done.exit_code, output, done.exceeded, by_id(tidy))


def _read(files: dict[str, Path]) -> dict[str, str]:
    """Commands can write to these places, so a file may be a link or a named pipe."""
    paths = {
        n: p for n, p in sorted(files.items()) if p.is_file() and os.path.realpath(p) == str(p)
    }
    if sum(path.stat().st_size for path in paths.values()) > MAX_REPORT_BYTES:
        raise ValueError("the reports are too large")
    return {name: path.read_text("utf-8-sig", "replace") for name, path in paths.items()}
