"""Times `harness eval`, with default options, against loopback servers that limit it in different ways.

    python benchmarks/api_concurrency.py [--items 2000] [free capacity queue bucket window]

The servers are simulated: each reply takes 0.2 s. The ideal is the least time that the limit allows.
"""

import argparse
import asyncio
import json
import math
import socket
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

LATENCY = 0.2
SLOTS = 32
RATE = 100
LIMITS = {
    "free": "no limit",
    "capacity": f"{SLOTS} at once, then 429",
    "queue": f"{SLOTS} at once, the rest wait",
    "bucket": f"{RATE} a second, in bursts of 10",
    "window": f"{RATE} in each second",
}


@dataclass
class Server:
    limit: str
    busy: int = 0
    refused: int = 0
    tokens: float = 0.0
    last: float = 0.0
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(SLOTS))

    def admits(self) -> bool:
        now, last = time.monotonic(), self.last
        self.last = now
        if self.limit == "bucket":
            self.tokens = min(10, self.tokens + (now - last) * RATE)
        elif self.limit == "window":
            self.tokens = self.tokens if int(now) == int(last) else RATE
        else:
            return self.limit != "capacity" or self.busy < SLOTS
        admitted = self.tokens >= 1
        self.tokens -= admitted
        return admitted

    async def respond(self, request: web.BaseRequest) -> web.Response:
        await request.read()
        if not self.admits():
            self.refused += 1
            return web.json_response(
                {"error": {"message": "Slow down"}}, status=429, headers={"Retry-After": "1"}
            )
        self.busy += 1
        async with self.slots if self.limit == "queue" else asyncio.Lock():
            await asyncio.sleep(LATENCY)
        self.busy -= 1
        return web.json_response({"choices": [{"message": {"content": "Paris"}, "finish_reason": "stop"}]})


def ideal(limit: str, items: int) -> float:
    if limit in ("capacity", "queue"):
        return math.ceil(items / SLOTS) * LATENCY
    return LATENCY if limit == "free" else items / RATE


async def measure(limit: str, items: int, folder: Path) -> str:
    server = Server(limit)
    runner = web.ServerRunner(web.Server(server.respond, access_log=None))
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, backlog=1024).start()
    data = folder / "questions.csv"
    data.write_text("question,expected\n" + "".join(f"Question {n}?,Paris\n" for n in range(items)))
    command = ["eval", "--task", "short_qa", "--data", str(data), "--model", "openai:m", "--json", "--fresh"]
    command += [
        "--base-url",
        f"http://127.0.0.1:{listener.getsockname()[1]}/v1",
        "--runs",
        str(folder / "runs"),
    ]
    start = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "harness", *command, stdout=asyncio.subprocess.PIPE
    )
    [run] = json.loads((await process.communicate())[0])["runs"]
    seconds, best = time.perf_counter() - start, ideal(limit, items)
    await runner.cleanup()
    ratio = "" if limit == "free" else f"{seconds / best:.2f}"
    cells = [
        f"{best:.1f}",
        f"{run['seconds']['model']:.1f}",
        f"{seconds:.1f}",
        ratio,
        server.refused,
        run["failed"],
    ]
    return f"| {LIMITS[limit]} | {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("limits", nargs="*", default=list(LIMITS))
    parser.add_argument("--items", type=int, default=2000)
    options = parser.parse_args()
    print("| Server | Ideal, s | In the model, s | Whole command, s | Whole / ideal | Refused | Failed |")
    print("|---|---|---|---|---|---|---|")
    for limit in options.limits:
        with tempfile.TemporaryDirectory() as folder:
            print(asyncio.run(measure(limit, options.items, Path(folder))), flush=True)


if __name__ == "__main__":
    main()
