"""Sends single requests to the scripted server, with no board and no agent."""

from contextlib import asynccontextmanager

from board.messages import Message
from subagents.inference.client import Client
from subagents.inference.endpoint import Endpoint
from subagents.messages import Prefix, Request
from subagents.model import NullOutput

READ = {
    "name": "read",
    "description": "Read a file.",
    "parameters": {"type": "object", "properties": {"path": {"type": "string"}}},
}


@asynccontextmanager
async def connected(server, *steps, meter=None, **settings):
    server.scripts["a"] = list(steps)
    async with Client.open(Endpoint(server.url, **settings), meter=meter) as client:
        await client.probe()
        yield client


async def ask(client, *turns, tools=(READ,), **fields):
    """The reply to the card "a", after these turns."""
    messages = [Message("user", "Your task: a"), *turns]
    request = Request("a", Prefix(tools, "Work."), messages, **fields)
    return await client.complete(request, NullOutput())


def answered(reply):
    """A reply, and a result for each of its calls."""
    return [reply, *(Message("tool", "Done.", call_id=call.id) for call in reply.calls)]
