"""Serves the rating page on loopback, to browsers that hold its token."""

import hmac
import logging
import re
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec

from harness import InputError
from harness.comparison import Calibration, Contest, calibrate
from harness.store import DEFAULT_RUNS, RunName
from harness_plugins.judging.run_pair import find_graded_run, find_run_pair, read_rubric
from harness_plugins.judging.session import Preference, RatingSession, RightOrWrong, View, rater_name

log = logging.getLogger(__name__)

_FILES = {
    "/": (__package__, "page/index.html", "text/html"),
    "/page.css": (__package__, "page/page.css", "text/css"),
    "/page.js": (__package__, "page/page.js", "text/javascript"),
    "/markdown.css": ("harness_leaderboard", "assets/markdown.css", "text/css"),
    "/markdown.js": ("harness_leaderboard", "assets/markdown.js", "text/javascript"),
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
_SAMPLE = 100
_RIGHT_OR_WRONG = (
    "Mark the answer right if it correctly answers the question, in any wording. "
    "Mark it wrong if it is false, leaves out what was asked for, or gives no answer."
)


@dataclass(frozen=True)
class _Posted:
    rater: str
    tab: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
    """Drawn by the browser tab, so that it undoes only its own votes."""
    sent: float = 0
    """By the tab's clock."""
    ticket: str = ""
    choice: str = ""


class RatingPage:
    """A page that is being served. Close it, or use it in a `with` block."""

    def __init__(
        self, session: RatingSession, results: Callable[[], Contest | Calibration | None], port: int
    ) -> None:
        self._results = results
        try:
            self._server = _RatingServer(session, port)
        except (OSError, OverflowError) as error:
            raise InputError(f"Port {port} can't be used ({error}). Give another with --port.") from None
        # A fragment is never sent, so the token reaches no log.
        self.url = f"http://127.0.0.1:{self._server.server_port}/#{self._server.token}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until Ctrl-C, or until another thread closes the page."""
        self._thread.join()

    def results(self) -> Contest | Calibration | None:
        """For two runs, all judges' and raters' results. For one, its scores checked against the labels."""
        return self._results()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def rate(
    a: RunName,
    b: RunName | None = None,
    *,
    rubric: str | Path | None = None,
    limit: int | None = None,
    port: int = 0,
    encoding: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
) -> RatingPage:
    """Start serving a page on which people rate answers blind.

    With two runs they choose the better answer. With one they mark a random sample right or wrong.

    Args:
        rubric: Your own criteria: a text file, or a sentence in quotes.
        limit: Rate only a fixed random sample of this many items. For one run, 100 by default.
        port: The page's port on 127.0.0.1. 0 is any free one.
        encoding: The encoding of the rubric file or the imported table, if it is not Unicode.
    """
    if b is not None:
        compared = find_run_pair(a, b, runs)
        session = RatingSession(Preference(compared, limit), read_rubric(rubric, encoding))
        return RatingPage(session, compared.contest, port)
    run = find_graded_run(a, runs)
    criteria = _RIGHT_OR_WRONG if rubric is None else read_rubric(rubric, encoding)
    return RatingPage(
        RatingSession(RightOrWrong(run, _SAMPLE if limit is None else limit), criteria),
        lambda: calibrate(run),
        port,
    )


class _RatingServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, session: RatingSession, port: int) -> None:
        super().__init__(("127.0.0.1", port), _RatingHandler)
        self.session, self.lock = session, threading.Lock()
        self.latest: dict[str, float] = {}
        """By tab, when its latest request was sent."""
        self.token = secrets.token_urlsafe(18)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("A request was dropped", exc_info=True)


class _RatingHandler(BaseHTTPRequestHandler):
    server: _RatingServer
    timeout = 60

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not self._is_local():
            self._refuse(HTTPStatus.FORBIDDEN, "Open the address that `harness rate` printed.")
        elif path not in _FILES:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
        else:
            package, name, kind = _FILES[path]
            self._send(HTTPStatus.OK, kind, files(package).joinpath(name).read_bytes())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > _LARGEST_BODY:
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is too long. Use a shorter name.")
        body = self.rfile.read(int(length))
        token = self.headers.get("X-Token", "")
        if not (self._is_local() and hmac.compare_digest(token.encode(), self.server.token.encode())):
            return self._refuse(
                HTTPStatus.FORBIDDEN,
                "Open the whole address that `harness rate` printed. It is new at every start.",
            )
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
        session, rater, tab = self.server.session, rater_name(posted.rater), posted.tab
        with self.server.lock:
            # A request that timed out may arrive after the one that the rater sent in its place.
            if self.path != "/next" and posted.sent < self.server.latest.get(tab, 0):
                raise InputError("That request was overtaken by a later one. Load the page again.")
            self.server.latest[tab] = posted.sent
            match self.path:
                case "/next":
                    return session.view(rater, tab)
                case "/choose":
                    return session.choose(rater, tab, posted.ticket, posted.choice)
                case "/undo":
                    return session.undo(rater, tab, posted.ticket)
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
