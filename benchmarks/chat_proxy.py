"""A proxy on loopback that handles chat requests itself, and passes all others to the server."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route


@asynccontextmanager
async def chat_proxy(
    server: httpx.AsyncClient, chat: Callable[[Request], Awaitable[Response]]
) -> AsyncIterator[int]:
    """Gives the port."""

    async def pass_on(request: Request) -> Response:
        body, headers = await request.body(), {"Content-Type": "application/json"}
        path = request.url.path
        return copied(await server.request(request.method, path, content=body, headers=headers))

    routes = [
        Route("/v1/chat/completions", chat, methods=["POST"]),
        Route("/{path:path}", pass_on, methods=["GET", "POST"]),
    ]
    config = uvicorn.Config(Starlette(routes=routes), log_level="warning", timeout_keep_alive=3600)
    web = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        serving = asyncio.create_task(web.serve([listener]))
        try:
            yield listener.getsockname()[1]
        finally:
            web.should_exit = True
            await serving


def copied(answer: httpx.Response) -> Response:
    return Response(
        answer.content, answer.status_code, media_type=answer.headers.get("content-type")
    )
