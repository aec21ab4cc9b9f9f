import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import harness
from harness.registry import registry
from harness_plugins.corpus import chunking

FACTS = {
    "ferry.txt": "The ferry Margaret ran aground on Pedlar's Bank in 1912.",
    "mill.txt": "Owen Pryce built the water mill at Llanfair.",
    "bell.txt": "The chapel bell was cast in Gloucester and weighs nine hundredweight.",
    "orchard.txt": "Damsons and quinces grow in the vicarage orchard.",
    "school.txt": "Miss Harbottle taught arithmetic at the village school for forty years.",
    "law.txt": "第七十七条 监事的任期每届为三年。监事任期届满，连选可以连任。",
}


@pytest.fixture(scope="session")
def plugin():
    return Path(__file__).with_name("bag_plugin.py")


@pytest.fixture(scope="session")
def token_counter():
    """Each tokenizer is read from disk only once."""
    return cache(chunking.token_counter)


@pytest.fixture
def corpus(cli, own_registry, plugin, token_counter, monkeypatch):
    """Commands on the corpus "c", which embeds by hashing words."""
    registry()
    harness.load_plugin(plugin)
    monkeypatch.setattr("harness_plugins.corpus.indexing.token_counter", token_counter)

    def add(*arguments):
        Path("embedded.log").write_text("")
        result = cli("corpus", "add", "c", *arguments, "--embedder", "bag:words", "--json")
        lines = Path("embedded.log").read_text(encoding="utf-8").splitlines()
        result.embedded = [line for line in lines if "渡轮在黎明" not in line]
        return result

    def search(query, *arguments):
        return cli("corpus", "search", "c", query, *arguments, "--json").json["passages"]

    def texts():
        from harness_plugins.corpus.export import documents

        return {each.source: each.text for each in documents("c")}

    return SimpleNamespace(add=add, search=search, texts=texts)


@pytest.fixture
def village(tmp_path):
    folder = tmp_path / "village"
    folder.mkdir()
    for name, text in FACTS.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def serve():
    """Starts a server on a loopback address. Its `pages` hold bytes, text, or a function of the handler."""
    servers = []

    def start(host="127.0.0.1", tls=None):
        site = SimpleNamespace(pages={}, asked=[])

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.asked.append(self.path)
                page = site.pages.get(self.path.split("?")[0])
                if callable(page):
                    page(self)
                    return
                body = page.encode() if isinstance(page, str) else page or b""
                self.send_response(404 if page is None else 200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer((host, 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        site.url = f"{'https' if tls else 'http'}://{host}:{server.server_port}"
        return site

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
