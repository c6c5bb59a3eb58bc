"""Keeps out every request but its owner's. Whoever can add a card can run commands."""

import ipaddress
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_COOKIE_SECONDS = 30 * 86_400
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
_NO_TOKEN = "Open the address that `fleet web` printed when it started. It has the token."


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str
    # Names other than localhost by which the server may be reached.
    hosts: Collection[str]
    # A browser sends one host's cookies to all its ports, so each server names its own.
    cookie: str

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
        if self._is_token(request.query_params.get("token")) and request.method == "GET":
            return self._log_in(request)
        if not self._is_token(request.cookies.get(self.cookie)):
            return PlainTextResponse(_NO_TOKEN, 401)
        return None

    def _is_ours(self, host: str) -> bool:
        """Accept listed names and any IP address. Only a name can be rebound by another site."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in ("localhost", *self.hosts) or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self.token.encode())

    def _log_in(self, request: Request) -> Response:
        """Move the token to a cookie, so that it stays out of the history and of shared links."""
        response = RedirectResponse("/", 303)
        is_https = request.headers.get("X-Forwarded-Proto") == "https"
        response.set_cookie(
            self.cookie, self.token, _COOKIE_SECONDS, httponly=True, secure=is_https
        )
        return response
