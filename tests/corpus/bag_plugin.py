"""Models that need no torch: an embedder that hashes words, and a reader that quotes its first passage."""

import os
import re
import signal
import zlib
from pathlib import Path

import harness
from harness.prompts import fit


class Bag:
    """Logs each text that it embeds. Files in the working folder make it fail, or die after some texts."""

    supports = ("embed",)

    def __init__(self, name: str):
        self.name = name

    def identity(self):
        return {"name": self.name}

    def answer(self, requests):
        salt = Path("salt").read_text() if Path("salt").exists() else self.name
        for position, request in enumerate(requests):
            with Path("embedded.log").open("a", encoding="utf-8") as log:
                log.write(" ".join(request.text.split()) + "\n")
                written = log.tell()
            if Path("die-after").exists() and written > int(Path("die-after").read_text()):
                os.kill(os.getpid(), signal.SIGKILL)
            if Path("fail").exists() and Path("fail").read_text() in request.text:
                yield position, harness.Failure("The bag burst.")
                continue
            vector = [0.0] * 256
            for word in set(re.findall(r"[a-z0-9]+|\w", request.text.lower())):
                vector[zlib.crc32((salt + word).encode()) % 256] += 1
            yield position, harness.Output(vector=tuple(vector))


class Quoter:
    """Its window holds `window` characters. It says `says`, or else its first passage."""

    supports = ("generate", "logprobs")

    def __init__(self, name: str, *, window: int = 100_000, says: str = ""):
        self.name, self.window, self.says = name, window, says

    def identity(self):
        return {"name": self.name, "window": self.window, "says": self.says}

    def profile(self):
        return harness.Profile(prices=harness.Prices(1e6, 0))

    def answer(self, requests):
        for position, request in enumerate(requests):
            prompt, text = fit(request.prompt, harness.Prompt.as_text, self.window, 0)
            found = {"text": self.says or (prompt.passages[0].text if prompt.passages else "Nothing")}
            if request.kind == "logprobs":
                size = len(request.continuations)
                found = {"logprobs": (-1.0,) * size, "lengths": (1,) * size, "greedy": (False,) * size}
            dropped = len(request.prompt.passages) - len(prompt.passages)
            counts = {"tokens_in": len(text), "tokens_out": 1, "passages_dropped": dropped}
            yield position, harness.Output(**found, **counts, prompt=text)


@harness.hookimpl
def harness_adapters():
    return {"bag": Bag, "quoter": Quoter}
