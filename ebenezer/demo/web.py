"""A small HTTP server on loopback, in threads, for the simulator and the inbox."""

import json
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

MAX_BODY = 1024 * 1024
# No scripts, forms or remote images, whatever a page or a mail holds.
INERT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class Request(NamedTuple):
    target: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]  # Names in lower case.
    body: bytes


class Reply(NamedTuple):
    body: str | bytes
    kind: str = "text/plain"
    status: int = 200


NOT_FOUND = Reply("<html><body>Not found</body></html>", "text/html", 404)


def as_json(value: object, status: int = 200) -> Reply:
    return Reply(json.dumps(value, default=float), "application/json", status)


class WebServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer: Callable[[Request], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        socket.create_connection(("127.0.0.1", self.server_port)).close()
        self._thread.join()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A stopped step hangs up.
            sys.excepthook(*sys.exc_info())

    def _serve(self) -> None:
        # `serve_forever` would poll; this sleeps until a connection comes, and `stop` makes one.
        while not self._stopping:
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: WebServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY:
            return self.send_error(413)
        body = self.rfile.read(int(length))
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            parts = urlsplit(self.path)
            reply = self.server.answer(
                Request(self.path, parts.path, dict(parse_qsl(parts.query)), headers, body)
            )
        except (LookupError, ValueError) as error:
            reply = Reply(f"Bad request: {error!r}", status=400)
        content = reply.body.encode(errors="replace") if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.kind + ("; charset=utf-8" if "text/" in reply.kind else ""))
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", INERT)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Referrer-Policy", "no-referrer")
        self.end_headers()
        self.wfile.write(content)
        return None

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass
