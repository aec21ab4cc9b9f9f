"""A loopback server that speaks the API and does what a test tells it, to inject faults."""

import asyncio
import inspect
import socket
import threading
import time
from types import SimpleNamespace

import pytest
from aiohttp import web


class Scripted:
    """`handle(body)` gives a chat's text, a JSON body, or (status, body[, headers]). It may be async."""

    def __init__(self, handle):
        self.handle, self.seen = handle, []
        self.pages = {}
        """What GET gives, by path."""
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.host = f"127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"http://{self.host}/v1"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start(listener))

    @staticmethod
    def chat(content, finish="stop", logprobs=None, **message):
        choice = {"message": {"content": content, **message}, "finish_reason": finish, "logprobs": logprobs}
        return {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 2}}

    @property
    def asked(self):
        return [each.body["messages"][-1]["content"] for each in self.seen]

    def stop(self):
        if self._thread.is_alive():
            self._run(self._runner.cleanup())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self, listener):
        server = web.Server(self._respond, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=1024).start()

    async def _respond(self, request):
        if request.method == "GET":
            return web.json_response(
                self.pages.get(request.path), status=200 if request.path in self.pages else 404
            )
        body = await request.json()
        seen = SimpleNamespace(
            body=body, url=str(request.rel_url), headers=request.headers, at=time.monotonic()
        )
        self.seen.append(seen)
        reply = self.handle(body)
        reply = await reply if inspect.isawaitable(reply) else reply
        status, content, *headers = reply if isinstance(reply, tuple) else (200, reply)
        if isinstance(content, bytes):
            return web.Response(body=content, status=status)
        if isinstance(content, str):
            content = self.chat(content) if status == 200 else {"error": {"message": content}}
        return web.json_response(content, status=status, headers=headers[0] if headers else None)


@pytest.fixture(autouse=True)
def no_real_account(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.fixture
def short_waits(monkeypatch):
    """The waits between tries, and no others, shrink."""
    monkeypatch.setattr("harness_adapters.openai.connection.random.uniform", lambda low, high: 0.01)


@pytest.fixture
def chat():
    return Scripted.chat


@pytest.fixture
def serve():
    servers = []
    yield lambda handle: servers.append(Scripted(handle)) or servers[-1]
    for server in servers:
        server.stop()


@pytest.fixture
def ask():
    """`ask(server, requests, **options)` gives the adapter's results, in order."""
    from harness import open_model

    def results(server, requests, **options):
        found = dict(open_model("openai:m", base_url=server.url, **options).answer(requests))
        return [found[position] for position in range(len(requests))]

    return results


@pytest.fixture
def evaluate(cli, tmp_path):
    """Runs `harness eval` on questions "q0", "q1", ... whose answer is Paris."""

    def run(url, count, *arguments):
        data = tmp_path / "questions.csv"
        data.write_text("id,question,expected\n" + "".join(f"{n},q{n},Paris\n" for n in range(count)))
        command = ["eval", "--task", "short_qa", "--data", data, "--model", "openai:m", "--base-url", url]
        return cli(*command, "--json", *arguments)

    return run
