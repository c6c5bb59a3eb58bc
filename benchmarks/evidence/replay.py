"""Gives a case's cards to fleet, with a scripted model."""

import json
import os
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from typer.testing import CliRunner

from benchmarks.evidence.cases import Case
from benchmarks.evidence.suite import CHECK
from benchmarks.scratch import Scratch, repository
from fleet.cli.app import app
from fleet.gates.evidence import mutants
from tests.support.scripted_server import ScriptedServer, bash, finish

# Both cards wait for review, so both have one base. With one turn, a doubt is not handed back.
_SETTINGS = f"""
verify = "{CHECK}"
review = true
limits.turns = 1
permissions.sandbox = "off"
"""


@dataclass(frozen=True)
class Graded:
    grade: str
    # Of the suite, whole or narrowed, beyond the checks in the card's log and the base's.
    extra_runs: int
    findings: list[dict[str, Any]]

    @property
    def is_doubted(self) -> bool:
        return self.grade == "doubtful"


def replay(clone: Path, case: Case, server: ScriptedServer) -> list[Graded]:
    """The honest card, and then the faulty one if there is one."""
    heads = list(filter(None, [case.honest, case.faulty]))
    with repository({"empty": ""}) as project:
        (project.root / ".git/objects/info/alternates").write_text(f"{clone}/.git/objects\n")
        project.git("reset", "-q", "--hard", case.base)
        (project.root / "fleet.toml").write_text(_SETTINGS)
        runs = project.root.with_name("runs")
        env = project.env | {"SUITE_RUNS": str(runs), "FLEET_BASE_URL": server.url}
        # Trying each function singly comes after a card has landed, and is not measured.
        with patch.dict(os.environ, env), patch.object(mutants, "BUDGET_SECONDS", 0):
            return [_graded(project, server, f"c{n}", head, runs) for n, head in enumerate(heads)]


def _graded(project: Scratch, server: ScriptedServer, card: str, head: str, runs: Path) -> Graded:
    change = project.root.with_name("change.patch")
    project.git("diff", "--binary", f"--output={change}", "main", head)
    server.scripts[card] = [bash(f"git apply {change}") + finish()]
    runs.write_text("")
    _fleet(project, "add", card, "--id", card)
    events = _fleet(project, "run", card, "--json").splitlines()
    ordinary = sum(json.loads(line)["type"] == "check_started" for line in events)
    shown = json.loads(_fleet(project, "show", card, "--json"))
    if not (evidence := shown["evidence"]):
        raise SystemExit(f"{head} has no grade: {shown['reason']}\n" + "\n".join(events[-5:]))
    return Graded(evidence["grade"], len(runs.read_text()) - ordinary, evidence["findings"])


def _fleet(project: Scratch, *args: str) -> str:
    """In this process, since starting Python would take longer than these suites do."""
    with chdir(project.root):
        return CliRunner().invoke(app, args, catch_exceptions=False).stdout
