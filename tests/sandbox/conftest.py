import socketserver
import threading

import pytest

from mcp_servers.sandbox.bubblewrap import Bubblewrap
from mcp_servers.sandbox.fallbacks import Landlock
from tests.support.on_disk import tmp_path  # noqa: F401


@pytest.fixture(params=[pytest.param("bubblewrap", marks=pytest.mark.bubblewrap), "Landlock"])
def sandbox(request, monkeypatch):
    """Each real sandbox in turn, as the best that fleet can find."""
    if request.param == "Landlock":
        if not Landlock.find():
            pytest.skip("this kernel has no Landlock")
        monkeypatch.setattr(Bubblewrap, "find", lambda *_: None)
    return request.param


class _Greeter(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"greetings " + self.rfile.readline())


@pytest.fixture
def listen():
    """Starts a loopback server, and gives its port."""
    servers = []

    def start():
        servers.append(socketserver.TCPServer(("127.0.0.1", 0), _Greeter))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return servers[-1].server_address[1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
