"""The `board` server: tools to finish a card, ask a question or propose another card.

`finish` and `ask` end the agent's run. This server only validates them. The runner supplies the
real result later: a failed check, or a person's answer.
"""

from collections.abc import Awaitable, Callable

from mcp.server.mcpserver import MCPServer

from board.cards import Spec
from mcp_servers.builtin import make_server
from mcp_servers.errors import ToolFailure

BOARD = "board"
FINISH = "finish"
ASK = "ask"
ADD_CARD = "add_card"


def board_server(propose: Callable[[Spec, str], Awaitable[str]]) -> MCPServer:
    async def add_card(
        title: str,
        body: str,
        after: tuple[str, ...] = (),
        verify: tuple[str, ...] = (),
        touches: tuple[str, ...] = (),
        accept: tuple[str, ...] = (),
        changes_tests: bool = False,
        each: str = "",
    ) -> str:
        """Suggest other work, for later. Never for your own task. `after`: ids to wait for,
        or "this". `verify`: commands that must pass. `touches`: path globs. `accept`: criteria."""
        spec = Spec(title, body, after, verify, touches, accept=accept, changes_tests=changes_tests)
        return await propose(spec, each)

    return make_server(BOARD, read_only=[finish, ask, add_card])


async def finish(summary: str) -> str:
    """End the task, once it is done and tested. The checks run; a failure comes back to you."""
    return summary.strip()


async def ask(question: str) -> str:
    """Ask a person, and wait. Only for what the task and the code cannot tell you."""
    if not question.strip():
        raise ToolFailure("The question is empty. Say what you need to know, or go on working.")
    return question.strip()
