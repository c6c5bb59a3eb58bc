"""An npm registry on loopback. It is also a proxy that leads every host to itself."""

import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Registry(ThreadingHTTPServer):
    def __init__(self, *packages, token=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.packages, self.token = packages, token
        self.asked, self.tunnels = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.close_connection = False

    def do_GET(self):
        name, _, file = unquote(self.path[1:]).partition("/-/")
        self.server.asked.append(name)
        if self.server.token and self.headers["Authorization"] != f"Bearer {self.server.token}":
            self._send(401, b"{}")
        elif name not in self.server.packages:
            self._send(404, b"{}")
        else:
            self._send(200, _tarball(name) if file else _listing(name, self.headers["Host"]))

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _listing(name, host):
    release = {
        "name": name,
        "version": "1.0.0",
        "dist": {"tarball": f"http://{host}/{name}/-/1.tgz"},
    }
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
    return json.dumps(listing).encode()


def _tarball(name):
    files = {
        "package.json": json.dumps({"name": name, "version": "1.0.0"}),
        "index.js": f"module.exports = 'from {name}'",
    }
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()
