"""A `fleet plan` that goes on in the server, so that a phone may sleep while it works."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from board.errors import FleetError, InvalidInput, Refused
from fleet.api import Fleet
from fleet.web.markdown import rendered


@dataclass
class Planner:
    fleet: Fleet
    on_change: Callable[[], None]
    # The goal, and then the question that waits, the outcome or the error.
    state: dict[str, Any] = field(default_factory=dict)
    _task: asyncio.Task[None] | None = None
    _answer: asyncio.Future[str] | None = None

    def start(self, goal: str) -> None:
        if not goal.strip():
            raise InvalidInput("The goal is empty.", "Say what the cards should achieve.")
        if self.state.get("working"):
            raise Refused("A plan is being made already.", "Wait until it is done.")
        self._show(goal=goal, working=True)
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

        async def ask(question: str) -> str:
            self._answer = asyncio.get_running_loop().create_future()
            self._show(goal=goal, working=True, question=question, asked=rendered(question))
            answer = await self._answer
            self._show(goal=goal, working=True)
            return answer

        ending: dict[str, Any] = {"error": "The planner stopped."}
        try:
            plan = await self.fleet.plan(goal, ask=ask)
            outcome, ending = plan.outcome, {"cards": [card.id for card in plan.cards]}
            ending |= (
                {"error": outcome.reason}
                if isinstance(outcome, GaveUp)
                else {"summary": rendered(outcome.summary)}
            )
        except FleetError as error:
            ending = {"error": str(error)}
        finally:
            self._show(goal=goal, **ending)

    def _show(self, **state: object) -> None:
        self.state = state
        self.on_change()
