"""Planning from the board: the goal, the planner's questions, and the drafts that it adds."""

import asyncio

from board.errors import FleetError, InvalidInput
from fleet.formatting import count
from fleet.tui.base_app import BaseApp
from fleet.tui.dialogs import Prompt, Report


class Question(Prompt):
    """A question from the planner. Closing it gives the empty answer."""

    def __init__(self, question: str) -> None:
        about = f"{question}\n\nWith no answer, the planner decides."
        super().__init__("The planner asks", about, self._keep)
        self._answer = ""
        self._gone = asyncio.Event()

    async def answer(self) -> str:
        await self._gone.wait()
        return self._answer

    async def _keep(self, text: str) -> None:
        self._answer = text

    def on_unmount(self) -> None:
        self._gone.set()


def ask_for_goal(app: BaseApp) -> None:
    async def start(goal: str) -> None:
        if not goal.strip():
            raise InvalidInput("The goal is empty.", "Say what the cards should achieve.")
        app.perform(_plan(app, goal))

    about = "What should be achieved? An agent reads the repository, and proposes draft cards."
    app.push_screen(Prompt("Plan", about, start))


async def _plan(app: BaseApp, goal: str) -> None:
    async def ask(text: str) -> str:
        app.push_screen(question := Question(text))
        return await question.answer()

    async with app.busy("planning"):
        from subagents.agent import GaveUp

        try:
            result = await app.fleet.plan(goal, ask=ask)
        except FleetError as error:
            app.push_screen(Report("No plan", f"{error}\n\nYour goal was: {goal}"))
            return
    outcome = result.outcome
    lines = [
        f"The plan is unfinished: {outcome.reason}"
        if isinstance(outcome, GaveUp)
        else outcome.summary
    ]
    if result.cards:
        lines.append(f"\n{count(len(result.cards), 'draft')}. On each, e edits and y approves.")
        lines += [f"  {card.id}: {card.spec.title}" for card in result.cards]
    app.push_screen(Report("The plan", "\n".join(lines)))
