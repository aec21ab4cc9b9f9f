"""A plugin with a model that takes no time, and questions for it, so that only the harness is timed."""

import hashlib
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import harness

PLUGIN = Path(__file__).resolve()
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def quoted(question: str) -> str:
    return question.rstrip('"?').rpartition('"')[2]


class Free:
    """Replies with the last words that the question quotes. Each name has its own slips."""

    supports = ("generate",)

    def __init__(self, name: str) -> None:
        self.name = name

    def identity(self) -> Mapping[str, Any]:
        return {"name": self.name}

    def answer(self, requests: Sequence[Any]) -> Iterator[tuple[int, harness.Output]]:
        for position, request in enumerate(requests):
            question = request.prompt.question
            reply = (
                quoted(question)
                if hashlib.sha1(f"{self.name}{question}".encode()).digest()[0] > 25
                else "Nobody"
            )
            yield position, harness.Output(reply, tokens_in=20, tokens_out=4)


@harness.hookimpl
def harness_adapters() -> dict[str, Any]:
    return {"free": Free}


def questions(count: int, seed: int) -> Iterator[dict[str, Any]]:
    """Names and years in 20 groups. A third of the quoted replies are exact, a third wordy, a third wrong."""
    draw = random.Random(seed)
    words = ["".join(draw.choices(_SYLLABLES, k=3)).title() for _ in range(5000)]
    for n in range(count):
        right, wrong = (
            " ".join(draw.choices(words, k=2)) if n % 4 else str(draw.randrange(800, 2000)) for _ in "ab"
        )
        reply = (right, f"It was {right}.", wrong)[n % 3]
        question = f'{"Who led" if n % 4 else "When was"} voyage {n}, if the log says "{reply}"?'
        yield {"id": f"q{n}", "question": question, "expected": right, "group": f"group {n % 20}"}
