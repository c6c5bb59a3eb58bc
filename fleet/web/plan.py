"""The screen on which an agent proposes cards. `planner.py` does the work."""

from starlette.requests import Request

from fleet.web.actions import Order
from fleet.web.boards import Board
from fleet.web.endpoints import action
from fleet.web.results import Result


async def _start(board: Board, _: Request, order: Order) -> Result:
    board.planner.start(order.text)
    return Result("The planner has started. Its cards will be drafts, which wait for you.")


async def _answer(board: Board, _: Request, order: Order) -> Result:
    board.planner.answer(order.text, order.version)
    return Result("Answered the planner. It goes on.")


async def _stop(board: Board, _: Request, __: Order) -> Result:
    board.planner.cancel()
    return Result("Stopped the planner. Your goal is kept.")


ROUTES = [
    action("/plan", Order, _start),
    action("/plan/answer", Order, _answer),
    action("/plan/stop", Order, _stop),
]
