"""A plugin with a model that answers, writes questions or grades, as its name says, and logs each request."""

import json
import re
from pathlib import Path

import harness
from harness.store import request_key


def write(prompt):
    skipper, berth = re.search(r"Sentence: (\w+).* berth (\d+)", prompt.question).groups()
    if "quiz" in prompt.instruction:
        return f"Question: Which sailor keeps a vessel at berth {berth}?\nAnswer: {skipper}"
    return f"Question: Tell me about mooring number {berth}.\nAnswer: {skipper} uses it."


def grade(prompt):
    """A claim holds if the text has all its numbers or, where it has none, its last word."""
    *_, text, claim = map(json.loads, re.findall(r'^\w+: (".*")$', prompt.question, re.M))
    needed = re.findall(r"\d+", claim) or re.findall(r"\w+", claim)[-1:]
    return "yes" if set(needed) <= set(re.findall(r"\d+|[^\W\d]+", text)) else "no"


class Clerk:
    """`clerk:N` knows the owners of N boats in ten."""

    supports = ("generate",)

    def __init__(self, name: str):
        self.name = name

    def identity(self):
        return {"name": self.name}

    def know(self, prompt):
        boat = re.search(r"\d+", prompt.question)
        return f"Skipper{boat[0]}" if boat and int(boat[0]) % 10 < int(self.name) else "Nobody"

    def answer(self, requests):
        reply = {"writer": write, "grader": grade}.get(self.name, self.know)
        for position, request in enumerate(requests):
            with Path("asked.log").open("a") as log:
                log.write(f"{self.name}-{request_key(request)}\n")
            yield position, harness.Output(reply(request.prompt), "stop")


@harness.hookimpl
def harness_adapters():
    return {"clerk": Clerk}
