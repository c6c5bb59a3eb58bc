"""A real MCP server behind OAuth, with its own authorization server, on loopback."""

import base64
import hashlib
import secrets
import socket
import threading
from urllib.parse import urlencode

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse


class GuardedServer:
    def __init__(self, *, sse=False):
        listener = socket.create_server(("127.0.0.1", 0))
        self.issuer = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"{self.issuer}/{'sse' if sse else 'mcp'}"
        self.access, self.refresh, self.grants, self._challenges = set(), set(), [], {}
        # The scope that a tool call needs, and what each login and token has asked for.
        self.needed_scope, self.logins, self._scopes = None, [], {}
        self.known_scopes = {"write"}
        server = MCPServer("guarded", log_level=None)

        @server.tool()
        async def echo(context: Context) -> str:
            return f"you sent {context.request_context.request.headers['authorization']}"

        self._mcp = server.sse_app() if sse else server.streamable_http_app()
        quiet = {"log_level": "critical", "ws": "none", "timeout_graceful_shutdown": 0}
        self._web = uvicorn.Server(uvicorn.Config(self._app, interface="asgi3", **quiet))
        self._thread = threading.Thread(target=self._web.run, args=([listener],))
        self._thread.start()

    def stop(self):
        self._web.should_exit = True
        self._thread.join()

    async def _app(self, scope, receive, send):
        if scope["type"] != "http":
            await self._mcp(scope, receive, send)
            return
        request = Request(scope, receive)
        unread = [{"type": "http.request", "body": await request.body()}]

        async def receive_again():
            return unread.pop() if unread else await receive()

        await (await self._answer(request) or self._mcp)(scope, receive_again, send)

    async def _answer(self, request):
        match request.url.path.split("/")[1:3]:
            case [".well-known", "oauth-protected-resource"]:
                return JSONResponse({"resource": self.url, "authorization_servers": [self.issuer]})
            case [".well-known", _]:
                return JSONResponse(self._metadata())
            case ["register"]:
                return JSONResponse({**await request.json(), "client_id": "registered"}, 201)
            case ["authorize"]:
                asked, code = request.query_params, secrets.token_hex()
                self._challenges[code] = asked["code_challenge"]
                self.logins.append(asked)
                self._scopes[code] = set(asked.get("scope", "").split())
                is_known = self._scopes[code] <= self.known_scopes
                outcome = {"code": code} if is_known else {"error": "invalid_scope"}
                answer = urlencode({**outcome, "state": asked["state"], "iss": self.issuer})
                return RedirectResponse(f"{asked['redirect_uri']}?{answer}")
            case ["token"]:
                return self._token(await request.form(), request.headers.get("authorization"))
            case ["revoke"]:
                self.access.clear()
                return JSONResponse({})
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in self.access:
            return JSONResponse({"error": "invalid_token"}, 401, {"WWW-Authenticate": "Bearer"})
        is_call = b"tools/call" in await request.body()
        if is_call and self.needed_scope not in (None, *self._scopes[token]):
            challenge = f'Bearer error="insufficient_scope", scope="{self.needed_scope}"'
            return JSONResponse({}, 403, {"WWW-Authenticate": challenge})
        return None

    def _metadata(self):
        routes = {"authorization": "authorize", "registration": "register", "revocation": "revoke"}
        return {
            "issuer": self.issuer,
            **{
                f"{k}_endpoint": f"{self.issuer}/{v}"
                for k, v in {**routes, "token": "token"}.items()
            },
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_basic"],
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": True,
        }

    def _token(self, form, login):
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        is_valid = {
            "authorization_code": self._challenges.pop(form.get("code"), None) == challenge,
            "refresh_token": form.get("refresh_token") in self.refresh,
            "client_credentials": login == f"Basic {base64.b64encode(b'ci:its-secret').decode()}",
        }
        if not is_valid[form["grant_type"]]:
            return JSONResponse({"error": "invalid_grant"}, 400)
        self.grants.append(form["grant_type"])
        self.access.add(access := secrets.token_hex())
        self.refresh = {refresh := secrets.token_hex()}
        granted = self._scopes.get(form.get("code") or form.get("refresh_token"), set())
        self._scopes |= {access: granted, refresh: granted}
        tokens = {"access_token": access, "refresh_token": refresh}
        return JSONResponse({**tokens, "token_type": "Bearer", "expires_in": 3600})
