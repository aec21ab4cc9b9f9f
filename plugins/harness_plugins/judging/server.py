"""Serves the rating page on loopback, to browsers that hold its token."""

import hmac
import logging
import re
import secrets
import threading
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import msgspec

from harness import InputError
from harness.comparison import Contest
from harness.store import DEFAULT_RUNS, RunName
from harness_plugins.judging.desk import Desk, View, rater_name
from harness_plugins.judging.rivals import Rivals, find_rivals, read_rubric

log = logging.getLogger(__name__)

_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Any port, because a tunnel may change it. A site that points its own name at loopback has another Host.
_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_LARGEST_BODY = 4096


@dataclass(frozen=True)
class _Posted:
    rater: str
    ticket: str = ""
    choice: str = ""


class RatingPage:
    """A page that is being served. Close it, or use it in a `with` block."""

    def __init__(self, rivals: Rivals, desk: Desk, port: int) -> None:
        self._rivals = rivals
        try:
            self._server = _Server(desk, port)
        except (OSError, OverflowError) as error:
            raise InputError(f"Port {port} can't be used ({error}). Give another with --port.") from None
        # A fragment is never sent, so the token reaches no log.
        self.url = f"http://127.0.0.1:{self._server.server_port}/#{self._server.token}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until Ctrl-C, or until another thread closes the page."""
        self._thread.join()

    def results(self) -> Contest:
        return self._rivals.contest()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def rate(
    a: RunName,
    b: RunName,
    *,
    rubric: str | Path | None = None,
    limit: int | None = None,
    port: int = 0,
    runs: str | Path = DEFAULT_RUNS,
) -> RatingPage:
    """Start serving a page on which people rate two runs' answers blind. Port 0 is any free one."""
    rivals = find_rivals(a, b, runs)
    return RatingPage(rivals, Desk(rivals, read_rubric(rubric), limit), port)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, desk: Desk, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.desk, self.lock = desk, threading.Lock()
        self.token = secrets.token_urlsafe(18)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("A request was dropped", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 60

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not self._is_local():
            self._refuse(HTTPStatus.FORBIDDEN, "Open the address that `harness rate` printed.")
        elif path not in _FILES:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
        else:
            name, kind = _FILES[path]
            self._send(HTTPStatus.OK, kind, files(__package__).joinpath("page", name).read_bytes())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > _LARGEST_BODY:
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is too long. Use a shorter name.")
        body = self.rfile.read(int(length))
        token = self.headers.get("X-Token", "")
        if not (self._is_local() and hmac.compare_digest(token.encode(), self.server.token.encode())):
            return self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that `harness rate` printed.")
        try:
            view = self._act(msgspec.json.decode(body, type=_Posted))
        except (InputError, ValueError, RecursionError) as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except OSError as error:
            log.warning("A rating was not saved: %s", error)
            return self._refuse(HTTPStatus.INSUFFICIENT_STORAGE, f"Not saved: {error.strerror}. Try again.")
        return self._send(HTTPStatus.OK, "application/json", msgspec.json.encode(view))

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)

    def _act(self, posted: _Posted) -> View:
        desk, rater = self.server.desk, rater_name(posted.rater)
        with self.server.lock:
            match self.path:
                case "/next":
                    return desk.view(rater)
                case "/choose":
                    return desk.choose(rater, posted.ticket, posted.choice)
                case "/undo":
                    return desk.undo(rater)
        raise InputError("There is no such action.")

    def _is_local(self) -> bool:
        host = self.headers.get("Host", "")
        return bool(_HOST.fullmatch(host)) and self.headers.get("Origin") in (None, f"http://{host}")

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "text/plain", message.encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body)), **_HEADERS}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
