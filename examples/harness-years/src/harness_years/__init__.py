"""A task, a scorer and a baseline for dating historical events."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import harness

HARNESS_API = 1
EVENTS = harness.Table(Path(__file__).with_name("events.csv"))


def years(data: harness.Table = EVENTS) -> harness.Task:
    """Give the year of an event. The bundled events are model-written."""
    items = [
        harness.Item(
            row.id,
            harness.Prompt.raw("", f"The year of {row.text('event')} was"),
            (str(int(row.number("year"))),),
            row.text("group"),
        )
        for row in data.rows("event", "year")
    ]
    return harness.Task(
        items, scorers=["closeness"], decoding=harness.Decoding(max_tokens=8, first_line=True)
    )


def closeness(half: float = 25) -> harness.Scorer:
    """1 for the right year, halved for every `half` years of error."""

    def score(answer: harness.Answer) -> harness.Score:
        found = re.search(r"\b\d{3,4}\b", answer.text)
        if not found:
            return harness.Score({"closeness": 0, "exact": 0}, "names no year", no_answer=True)
        error = abs(int(found[0]) - int(answer.item.expected[0]))
        return harness.Score({"closeness": 0.5 ** (error / half), "exact": error == 0}, f"{error} years off")

    return harness.Scorer.each(score, "closeness", "exact")


class Guess:
    """A baseline that always gives one year: guess:1900."""

    supports = ("generate",)

    def __init__(self, name: str) -> None:
        if not name.isdecimal():
            raise harness.InputError(f'"{name}" is no year. Write one after the colon, as in guess:1900.')
        self.year = name

    def identity(self) -> dict[str, str]:
        return {"year": self.year}

    def answer(self, requests: Sequence[harness.Request]) -> Iterator[tuple[int, harness.Result]]:
        for position in range(len(requests)):
            yield position, harness.Output(self.year)


@harness.hookimpl
def harness_tasks() -> dict[str, object]:
    return {"years": years}


@harness.hookimpl
def harness_scorers() -> dict[str, object]:
    return {"closeness": closeness}


@harness.hookimpl
def harness_adapters() -> dict[str, object]:
    return {"guess": Guess}
