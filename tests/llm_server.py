"""A pytest plugin: `transformers serve` on loopback, with a real small chat model."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from types import SimpleNamespace

import pytest

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def llm_server(tmp_path_factory):
    """Gives `url` for --base-url, `spec` for --model, and `model`, the hub name of the same weights.

    It answers chat and completions, and ignores `echo` and `logprobs`.
    """
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("llm-server") / "log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | quiet)
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + 600
        while True:
            try:
                direct.open(f"http://127.0.0.1:{port}/health", timeout=30).close()
                break
            except OSError:
                if server.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"transformers serve did not start:\n{log.read_text()[-3000:]}")
                time.sleep(0.25)
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1", spec=f"openai:{MODEL}", model=MODEL)
    finally:
        server.terminate()
        server.wait()
