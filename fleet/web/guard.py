"""Keeps out every request but its owner's. Whoever can add a card can run commands."""

import ipaddress
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fleet.web.routes import PAGE

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
# The page and its scripts hold nothing of any board, and a browser asks for them with no token.
_PUBLIC = re.compile("/|/(b|static)/.*")
_NO_TOKEN = "Open the address that `fleet web` printed when it started. It has the token."


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str
    # Names other than localhost by which the server may be reached.
    hosts: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._instead(Request(scope)) or self.app)(scope, receive, send_with_headers)

    def _instead(self, request: Request) -> Response | None:
        host = request.headers.get("Host", "").lower()
        if not self._is_ours(host):
            advice = "If this name is yours, start `fleet web` with --allow-host NAME."
            return PlainTextResponse(f"Unknown host. {advice}", 421)
        origin = request.headers.get("Origin", "").lower()
        if (origin or request.method != "GET") and origin.partition("://")[2] != host:
            return PlainTextResponse("Only fleet's own page may send this.", 403)
        if not _PUBLIC.fullmatch(request.scope["path"]):
            given = request.headers.get("Authorization", "").removeprefix("Bearer ")
            return None if self._is_token(given) else PlainTextResponse(_NO_TOKEN, 401)
        is_link_right = all(map(self._is_token, request.query_params.getlist("token")))
        return None if is_link_right else FileResponse(PAGE, 401)  # the page says what to do

    def _is_ours(self, host: str) -> bool:
        """Accept listed names and any IP address. Only a name can be rebound by another site."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in ("localhost", *self.hosts) or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())
