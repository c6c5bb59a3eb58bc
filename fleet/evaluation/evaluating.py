"""`fleet eval`: tries models on tasks made from the repository's own commits."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

from board.errors import InvalidInput
from board.events import Event, Notice
from fleet.agents import external_agents
from fleet.api.running import following
from fleet.config.detection import detect
from fleet.config.roles import BUILD, PLAN, REVIEWER
from fleet.config.schema import ClusterSettings, Config
from fleet.evaluation.finding import Examined, Finder, recent_commits
from fleet.evaluation.installed import fingerprint
from fleet.evaluation.judge import Judge
from fleet.evaluation.leaks import OutsideFiles
from fleet.evaluation.passes import TEST_NAMES
from fleet.evaluation.saved import Saved
from fleet.evaluation.scratch import ScratchProject
from fleet.evaluation.solving import Solver
from fleet.evaluation.suite import Suite
from fleet.evaluation.tasks import LeftOut, Task
from fleet.evaluation.trials import AT_ONCE, Entrant, Trials
from fleet.git.base import checked_out_branch
from fleet.git.repository import Commit
from fleet.project import Project
from fleet.reports.scores import Result, Score
from fleet.workspaces.pool import WorktreePool
from fleet.workspaces.shared_paths import SharedPaths
from mcp_servers.sandbox.spec import Sharing

# Each names a Python environment that the sandbox lets commands read.
_ENVIRONMENTS = ("VIRTUAL_ENV", "CONDA_PREFIX")


@dataclass(frozen=True, slots=True)
class EvalOptions:
    revision: str
    tasks: int
    # How many commits to look at, at most.
    commits: int
    models: Sequence[str] = ()
    agents: Sequence[str] = ()
    # Commands that replace the config's checks.
    verify: Sequence[str] = ()
    tests: Sequence[str] = ()
    fresh: bool = False
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class Evaluation:
    tasks: Sequence[Task]
    left_out: Sequence[LeftOut]
    scores: Sequence[Score] = ()
    # The budget or outage that stopped it early.
    stopped_by: str | None = None
    # Ways to the answers that fleet could not close.
    warnings: Sequence[str] = ()


class EvalObserver(Protocol):
    def note(self, text: str) -> None: ...

    def searching(self, commands: Sequence[str], commits: int) -> None: ...

    def tried(self, finding: Examined) -> None: ...

    def solving(self, tasks: int, trials: int, saved: int) -> None: ...

    def judged(self, name: str, result: Result) -> None: ...


@dataclass(frozen=True)
class _Contestant:
    name: str
    entrant: Entrant
    model: str | None
    saved: Saved
    results: dict[str, Result] = field(default_factory=dict)

    def score(self, tasks: Sequence[Task]) -> Score:
        results = [self.results[task.commit] for task in tasks if task.commit in self.results]
        return Score(self.name, self.model, results, self.saved.folder)


async def evaluate(
    project: Project, config: Config, options: EvalOptions, observer: EvalObserver
) -> Evaluation:
    """With no task, or for a dry run, there are no scores."""
    suite, entrants = _suite(project, config, options), _entrants(config, options)
    commits = await recent_commits(project.repository, options.revision, options.commits)
    outside = await _outside_files(project, config)
    installed = await asyncio.to_thread(fingerprint, outside)

    def show_notice(event: Event) -> None:
        if isinstance(event, Notice):
            observer.note(event.text)

    async with (
        _solver(project, config, suite) as solver,
        following(solver.trials.store, show_notice),
    ):
        evaluator = _Evaluator(project, config, options, observer, solver, outside, installed)
        # A missing server or agent should not show only after a long search for tasks.
        entries = [] if options.dry_run else [await evaluator.enter(*e) for e in entrants.items()]
        tasks, left_out = await evaluator.find(commits)
        if not (tasks and entries):
            return Evaluation(tasks, left_out)
        warnings = await evaluator.open_ways(entries)
        for warning in warnings:
            observer.note(warning)
        stopped_by = await evaluator.solve(tasks, entries)
        scores = [entry.score(tasks) for entry in entries]
        return Evaluation(tasks, left_out, scores, stopped_by, warnings)


@dataclass(frozen=True)
class _Evaluator:
    project: Project
    config: Config
    options: EvalOptions
    observer: EvalObserver
    solver: Solver
    outside: OutsideFiles
    installed: str

    async def enter(self, name: str, entrant: Entrant) -> _Contestant:
        model, config = await self.solver.connect(entrant), self.solver.trials.parts.config
        sections = [config.role_named(entrant.role), config.limits]
        sections += [config.models[entrant.tier]] if entrant.tier else []
        given = [section.model_dump(mode="json", exclude_defaults=True) for section in sections]
        return _Contestant(name, entrant, model, self._saved("results", name, model, given))

    async def find(self, commits: Sequence[Commit]) -> tuple[list[Task], list[LeftOut]]:
        judge, saved = self.solver.judge, self._saved("tasks", TEST_NAMES)
        self.observer.searching(judge.suite.commands, len(commits))
        finder = Finder(self.project.repository, judge, self.outside, saved, self.observer.tried)
        at_once = self.solver.trials.parts.config.checks_at_once
        found = await finder.find(commits, self.options.tasks, at_once)
        if not (tasks := [each for each in found if isinstance(each, Task)]):
            saved.forget(each.commit for each in found)  # the user may now install what was missing
        return tasks, [each for each in found if isinstance(each, LeftOut)]

    async def open_ways(self, entries: Sequence[_Contestant]) -> list[str]:
        """The ways to the answers that fleet cannot close."""
        external = (entry.name for entry in entries if not entry.entrant.tier)
        ways = [
            f"{name} has the network, so it could find a published commit." for name in external
        ]
        if await self.solver.judge.can_read((git_dir := self.project.git_dir) / "refs"):
            ways.append(f"Commands can read {git_dir}, so an agent could look up the answers.")
        return ways

    async def solve(self, tasks: Sequence[Task], entries: Sequence[_Contestant]) -> str | None:
        async def solve_one(task: Task, entry: _Contestant) -> None:
            entry.results[task.commit] = await self.solver.solve(task, entry.entrant, entry.saved)
            self.observer.judged(entry.name, entry.results[task.commit])

        # Task by task, so that after a stop all entries have tried much the same ones.
        jobs = []
        for task in tasks:
            for entry in entries:
                if result := entry.saved.get(task.commit, Result):
                    entry.results[task.commit] = result
                else:
                    jobs.append(partial(solve_one, task, entry))
        self.observer.solving(len(tasks), len(jobs), len(tasks) * len(entries) - len(jobs))
        return await self.solver.trials.run_all(jobs, self._at_once(entries))

    def _at_once(self, entries: Sequence[_Contestant]) -> int:
        if self.config.permissions.ports:  # the tests share a service, such as a database
            return self.config.checks_at_once
        return AT_ONCE if all(e.entrant.tier for e in entries) else external_agents.AT_ONCE

    def _saved(self, kind: str, *more: object) -> Saved:
        """The records that were made with the same software and settings, unless none is wanted."""
        suite, workspace = self.solver.judge.suite, self.config.workspace
        tests = [suite.commands, suite.setup, suite.more_tests, workspace.share, workspace.copy_]
        permissions = self.config.permissions.model_dump(mode="json", exclude_defaults=True)
        saved = Saved.under(self.project, kind, [self.installed, tests, permissions, *more])
        if self.options.fresh:
            saved.clear()
        return saved


@asynccontextmanager
async def _solver(user: Project, config: Config, suite: Suite) -> AsyncIterator[Solver]:
    base = config.base or checked_out_branch(user.checkout) or "main"
    # A cluster's nodes keep the repository's history, and each task has checks of its own.
    config = config.model_copy(update={"cluster": ClusterSettings(), "verify": [], "base": base})
    # If fleet is killed, the next run or `fleet gc` removes a pool's folder.
    async with WorktreePool.open(user) as pool:
        project = await ScratchProject.create(user, pool.folder / "judge", base, None)
        async with Trials.open(project, config) as trials:
            parts = trials.parts
            turns = asyncio.Semaphore(config.checks_at_once)
            judge = Judge(suite, user, project, parts.workspaces, parts.redactor, turns)
            yield Solver(trials, judge, pool.folder)


def _suite(project: Project, config: Config, options: EvalOptions) -> Suite:
    if not all(text.strip() for text in (*options.verify, *options.tests)):
        raise InvalidInput("--verify or --tests is empty.", "Give it a value, or leave it out.")
    if not (commands := options.verify or config.merge_checks or detect(project.checkout).verify):
        raise InvalidInput(
            "Fleet does not know how to run this project's tests.",
            "Set verify in fleet.toml, or pass --verify 'COMMAND'.",
        )
    return Suite(list(dict.fromkeys(commands)), config.setup, options.tests)


def _entrants(config: Config, options: EvalOptions) -> dict[str, Entrant]:
    """By name. With none named, it is what a card gets by default."""
    entrants = {tier: Entrant.built_in(config, tier) for tier in options.models}
    for role in options.agents:
        if role in (PLAN, REVIEWER):
            raise InvalidInput(f"The role {role} cannot change files.", "Name another agent.")
        entrants[f"{role} (agent)" if role in options.models else role] = _entrant(config, role)
    usual = BUILD if config.external(BUILD) else config.tier_for(BUILD)
    return entrants or {usual: _entrant(config, BUILD)}


def _entrant(config: Config, role: str) -> Entrant:
    if config.external(role):
        return Entrant(role, None)
    return Entrant.built_in(config, config.tier_for(role), role)


async def _outside_files(project: Project, config: Config) -> OutsideFiles:
    paths = await SharedPaths.find(project, config, Sharing.LAYERED)
    roots = {project.checkout / path for path in (*paths.shared, *paths.copied)}
    roots |= {Path(os.environ[name]) for name in _ENVIRONMENTS if os.environ.get(name)}
    return await asyncio.to_thread(OutsideFiles.under, sorted(roots))
