"""A `fleet plan` that goes on in the server, so that a phone may sleep while it works."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from board.cards import check_text
from board.errors import FleetError, InvalidInput, Refused
from fleet.api import Fleet
from fleet.web.markdown import rendered

_STOPPED = "The planner was stopped before it finished."


@dataclass
class Planner:
    fleet: Fleet
    on_change: Callable[[], None]
    # The goal, and then the question that waits, the outcome or the error.
    state: dict[str, Any] = field(default_factory=dict)
    _task: asyncio.Task[None] | None = None
    _answer: asyncio.Future[str] | None = None

    def __post_init__(self) -> None:
        with suppress(OSError):
            self.state = {"goal": self._goal_file.read_text("utf-8", "replace"), "error": _STOPPED}

    @property
    def _goal_file(self) -> Path:
        """Holds the goal until it has a plan, in case the server stops."""
        return self.fleet.project.board_folder / "goal"

    def start(self, goal: str) -> None:
        check_text("The goal", goal)
        if not goal.strip():
            raise InvalidInput("The goal is empty.", "Say what the cards should achieve.")
        if self._task and not self._task.done():
            raise Refused("A plan is being made already.", "Wait until it is done, or stop it.")
        self._goal_file.write_text(goal, "utf-8")
        self.state = {"goal": goal, "since": datetime.now(UTC).isoformat()}
        self._show(working=True)
        self._task = asyncio.create_task(self._plan(goal))

    def answer(self, text: str, question: str) -> None:
        if not self._answer or self._answer.done() or question != self.state.get("question"):
            raise Refused("The planner no longer asks that.", "Someone may have answered it.")
        self._answer.set_result(text)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def _plan(self, goal: str) -> None:
        from subagents.agent import GaveUp  # slow to load

        ending: dict[str, Any] = {"error": _STOPPED}
        try:
            plan = await self.fleet.plan(goal, ask=self._ask)
            outcome, ending = plan.outcome, {"cards": [card.id for card in plan.cards]}
            if isinstance(outcome, GaveUp):
                ending["error"] = outcome.reason
            else:
                ending["summary"] = rendered(outcome.summary)
                self._goal_file.unlink(missing_ok=True)
        except FleetError as error:
            ending = {"error": str(error)}
        finally:
            self._show(**ending)

    async def _ask(self, question: str) -> str:
        self._answer = asyncio.get_running_loop().create_future()
        self._show(working=True, question=question, asked=rendered(question))
        answer = await self._answer
        self._show(working=True)
        return answer

    def _show(self, **state: object) -> None:
        self.state = {"goal": self.state["goal"], "since": self.state["since"], **state}
        self.on_change()
