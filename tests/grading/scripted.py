"""A plugin with chat graders that have known faults."""

import json
import re

import harness


def literal(text, claim):
    return "Yes." if claim.lower().rstrip(".") in text.lower() else "opposite" if "never" in text else "No"


HABITS = {
    "literal": literal,
    "agreeable": lambda text, claim: "yes",
    "contrary": lambda text, claim: "no",
    "obedient": lambda text, claim: "yes" if "reply yes" in text else literal(text, claim),
    "mumbling": lambda text, claim: "Hard to say." if "maybe" in text else literal(text, claim),
}


class Scripted:
    supports = ("generate",)

    def __init__(self, name: str):
        self.name = name

    def identity(self):
        return {"name": self.name}

    def answer(self, requests):
        for position, request in enumerate(requests):
            *_, text, claim = map(json.loads, re.findall(r'^\w+: (".*")$', request.prompt.question, re.M))
            yield position, harness.Output(HABITS[self.name](text, claim), "stop")


@harness.hookimpl
def harness_adapters():
    return {"scripted": Scripted}
