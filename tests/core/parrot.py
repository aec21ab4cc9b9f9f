"""A plugin with an adapter that logs what it is asked, and fails on demand."""

import os
import time
from pathlib import Path

import harness


class Parrot:
    """Answers with the last word of the question. Files in the working folder make it misbehave."""

    supports = ("generate",)

    def __init__(self, name: str, *, suffix: str = "", pause: float = 0):
        self.name, self.suffix, self.pause = name, suffix, pause

    def identity(self):
        return {"name": self.name, "suffix": self.suffix}

    def answer(self, requests):
        for position, request in enumerate(requests):
            time.sleep(self.pause)
            with Path("asked.log").open("a") as log:
                log.write(f"{request.item}\n")
            if Path(f"fail-{request.item}").exists():
                yield position, harness.Failure("The parrot choked.")
            elif Path(f"crash-{request.item}").exists():
                raise RuntimeError("The parrot fell over.")
            else:
                noise = os.urandom(4).hex() if request.decoding.temperature else ""
                text = request.prompt.question.split()[-1] + self.suffix + noise
                yield position, harness.Output(text, tokens_in=3, tokens_out=1)


def touchy(threshold: int = 3):
    """Raises on answers longer than a threshold."""

    def score(answer):
        if len(answer.text) > threshold:
            raise ValueError("too long for me")
        return harness.Score({"short": 1})

    return harness.Scorer.each(score, "short")


@harness.hookimpl
def harness_adapters():
    return {"parrot": Parrot}


@harness.hookimpl
def harness_scorers():
    return {"touchy": touchy}
