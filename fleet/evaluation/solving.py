"""Has an agent try a task where it cannot see the answer, and judges what it leaves."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from board.errors import Outage
from fleet.agents.external_agents import ExternalAgents
from fleet.attempt.results import Blocked
from fleet.attempt.session import SessionParts
from fleet.config.schema import Config
from fleet.evaluation import passes
from fleet.evaluation.judge import Judge
from fleet.evaluation.saved import Saved
from fleet.evaluation.scratch import ScratchProject
from fleet.evaluation.tasks import Task
from fleet.evaluation.trials import Entrant, TrialOutcome, Trials, turns_of
from fleet.formatting import listed, one_line
from fleet.gates.verification import Passed
from fleet.project import Project
from fleet.reports.scores import Result
from fleet.runner.agent_parts import AgentParts
from fleet.runner.landing_parts import LandingParts
from fleet.workspaces import SetupFailed, trash
from mcp_servers.hub.tools import is_qualified
from mcp_servers.permissions.policy import SETUP_RULE


def sealed(config: Config) -> Config:
    """Closes the ways by which an agent could fetch a later version of the project.

    Those are the network, a new dependency, and MCP servers that run outside its sandbox.
    """
    closed = {"network": False, "deny": [*config.permissions.deny, SETUP_RULE]}
    servers = {name: server for name, server in config.mcp.items() if server.scope == "card"}

    def offered(globs: list[str]) -> list[str]:
        """A glob that matches no tool is an error."""
        return [g for g in globs if not is_qualified(g) or g.partition("__")[0] in servers]

    changes = {
        "permissions": config.permissions.model_copy(update=closed),
        "mcp": servers,
        "agents": {
            name: role.model_copy(update={"tools": offered(role.tools)})
            for name, role in config.agents.items()
        },
        "models": {
            name: model.model_copy(update={"tools": model.tools and offered(model.tools)})
            for name, model in config.models.items()
        },
    }
    return config.model_copy(update=changes)


@dataclass(frozen=True)
class Solver:
    trials: Trials
    judge: Judge
    # Where the agents' repositories go.
    folder: Path

    async def connect(self, entrant: Entrant) -> str | None:
        """Raises if the entrant cannot work. Returns its model's name, as `Trials.connect` does."""
        parts, start = self.trials.parts, await self.judge.project.head()
        if external := parts.config.external(entrant.role):
            spending = self.trials.models.spending
            agents = ExternalAgents(
                parts.config, parts.workspaces, start, parts.redactor, parts.notices, spending
            )
            await (await agents.agent(entrant.role, external)).aclose()
        return await self.trials.connect(entrant)

    async def solve(self, task: Task, entrant: Entrant, saved: Saved) -> Result:
        folder = self.folder / secrets.token_hex(4)
        user, base = self.judge.user, self.trials.parts.base.name
        project = await ScratchProject.create(user, folder, base, task.parent)
        start = await project.head()
        async with self._sessions(project, start) as sessions:
            spec = task.spec(list(self.judge.suite.commands))
            outcome = await self.trials.run(sessions, entrant, spec, start)
        work = outcome.work
        diff = await project.repository.git("diff-tree", "-p", "--binary", start, work.head)
        code = await self.judge.project.copy_tree(project, work.head)
        trash.put(user, folder)
        await trash.empty(user)

        failing, output = await self._judge(task, code)
        events = await self.trials.store.history(outcome.card)
        log = "".join(f"{json.dumps(event.as_json())}\n" for event in events)
        for suffix, text in (("diff", diff and f"{diff}\n"), ("jsonl", log), ("txt", output)):
            saved.put_text(task.commit, suffix, self.judge.redactor.redact(text))
        spent = outcome.card.spent
        result = Result(
            task.commit,
            solved=not failing,
            reason=_why_unsolved(outcome, failing, has_changes=bool(diff)) if failing else None,
            turns=len(await turns_of(self.trials.store, outcome.card)),
            usage=spent.usage,
            cost=spent.cost,
        )
        if result.turns or not entrant.tier:  # or the server refused it, and may yet be mended
            saved.put(task.commit, result)
        return result

    @asynccontextmanager
    async def _sessions(self, project: ScratchProject, start: str) -> AsyncIterator[SessionParts]:
        """Set agents up with the rules, skills and map of `start`. Today's may hold the answer."""
        config, then = sealed(self.trials.parts.config), Project(project.files, project.git_dir)
        async with LandingParts.open(project, self.trials.store, config) as parts:
            agents = AgentParts(parts, self.trials.models)
            async with agents.toolbox(start, then) as toolbox:
                yield await agents.session_parts(toolbox, start)

    async def _judge(self, task: Task, code: str) -> tuple[list[str], str]:
        """What fails, and the output. A failure gets a second run, in case a test is flaky."""
        async with self.judge.turns:
            try:
                async with self.judge.checkout(task.commit, code) as checkout:
                    run = await checkout.run(task.required, task.seconds)
                    if task.failures_in(passed := run.passed):
                        again = await checkout.run(task.required, task.seconds)
                        passed = passes.in_either(passed, again.passed)
                    return task.failures_in(passed), run.output
            except SetupFailed as failure:
                await self._rule_out_outage(task)
                return ["setup"], str(failure)

    async def _rule_out_outage(self, task: Task) -> None:
        try:
            async with self.judge.checkout(task.commit):
                pass
        except SetupFailed as failure:
            raise Outage(f"Setup fails on {task.commit[:8]}, where it passed: {failure}") from None


def _why_unsolved(outcome: TrialOutcome, failing: list[str], *, has_changes: bool) -> str:
    verdict = f"fails {listed(failing, 3)}" if has_changes else "it changed nothing"
    if isinstance(outcome.result, Passed):
        return verdict
    how = "waits for a person" if isinstance(outcome.result, Blocked) else "stopped"
    return f"{verdict}; the agent {how}: {one_line(outcome.result.reason or '')}"
