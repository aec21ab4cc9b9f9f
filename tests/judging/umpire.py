"""A plugin with judges of known habits. Files in the working folder make them misbehave."""

import os
import re
import signal
from pathlib import Path

import harness

HABITS = {
    "truth": lambda one, other: (
        "[[C]]" if ("good" in one) == ("good" in other) else "[[A]]" if "good" in one else "[[B]]"
    ),
    "first": lambda one, other: "The first seems fine.\n[[A]]",
    "longer": lambda one, other: "[[A]]" if len(one) > len(other) else "[[B]]",
    "mumble": lambda one, other: "[[A]]" if "good" in one else "Hard to say.",
    "quote": lambda one, other: f"One says:\n{one}\nThe other says:\n{other}",
}


class Umpire:
    supports = ("generate",)

    def __init__(self, name: str, *, price: float | None = None):
        self.name, self.price = name, price

    def identity(self):
        return {"name": self.name}

    def profile(self):
        return harness.Profile(prices=self.price and harness.Prices(self.price, 2 * self.price))

    def answer(self, requests):
        for position, request in enumerate(requests):
            if Path("die-after").exists() and position == int(Path("die-after").read_text()):
                os.kill(os.getpid(), signal.SIGKILL)
            with Path("asked.log").open("a") as log:
                log.write(f"{request.item}\n")
            if Path(f"fail-{request.item}").exists():
                yield position, harness.Failure("The umpire left.")
                continue
            answers = re.findall(r"Answer [AB]:\n(=+)\n(.*?)\n\1\n", request.prompt.question, re.DOTALL)
            reply = HABITS[self.name](*(text for _, text in answers))
            yield position, harness.Output(reply, "stop", tokens_in=100, tokens_out=10)


@harness.hookimpl
def harness_adapters():
    return {"umpire": Umpire}
