"""A plugin whose model reads its suffix from a file, and leaves a trace of each worker."""

import os
import time
from pathlib import Path

import harness


class Echo:
    supports = ("generate",)

    def __init__(self, name: str, *, pause: float = 0):
        # A worker's copy of the file stands in for another machine's disk.
        own = Path(f"{name}.worker")
        self.suffix = (own if "RAY_JOB_ID" in os.environ and own.is_symlink() else Path(name)).read_text()
        self.pause, self.loaded = pause, False

    def identity(self):
        return {"suffix": self.suffix}

    def load(self):
        if not self.loaded:
            self.loaded = True
            Path(f"loaded-{os.getpid()}").touch(exist_ok=False)

    def answer(self, requests):
        for position, request in enumerate(requests):
            time.sleep(self.pause)
            yield position, harness.Output(request.prompt.question + self.suffix)


@harness.hookimpl
def harness_adapters():
    return {"echo": Echo}
