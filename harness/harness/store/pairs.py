"""Two runs' answers to one item, as a judge or a rater is shown them."""

from dataclasses import dataclass
from typing import Literal

from harness.files import fingerprint
from harness.prompts import Prompt
from harness.store.jsonfiles import read_lines
from harness.store.records import Input
from harness.store.run import Run

Side = Literal["a", "b"]
Winner = Literal["a", "b", "tie"]
OPPOSITE: dict[Winner, Winner] = {"a": "b", "b": "a", "tie": "tie"}


@dataclass(frozen=True, slots=True)
class Pair:
    id: str
    question: str
    """With the task's instruction and passage, but no shots and nothing retrieved."""
    answer_start: str
    expected: tuple[str, ...]
    a: str
    b: str
    cluster: str
    shown: str
    """Changes with either run's answer, but not with the order in which the runs are named."""

    def answers(self, first: Side) -> tuple[str, str]:
        return (self.a, self.b) if first == "a" else (self.b, self.a)


def pairs_of(a: Run, b: Run) -> list[Pair]:
    """The items that both finished runs answered, in the first one's order."""
    others = {item.id: item.output for item in b.items()}
    prompts = _prompts(a), _prompts(b)
    pairs = []
    for item in a.items():
        if item.output is None or (other := others.get(item.id)) is None:
            continue
        # A leading space would give a base model away.
        one, other = item.output.strip(), other.strip()
        # Where only one run was given the passage, both answers are read against it.
        wordings = (_asked(each.get(item.id, Prompt(item.question))) for each in prompts)
        question = max(wordings, key=lambda text: (len(text), text))
        shown = fingerprint([item.question, item.answer_start, {a.id: one, b.id: other}])
        pairs.append(
            Pair(item.id, question, item.answer_start, tuple(item.expected), one, other, item.cluster, shown)
        )
    return pairs


def _prompts(run: Run) -> dict[str, Prompt]:
    """An imported run has none."""
    path = run.folder / "inputs.jsonl"
    return {each.item.id: each.item.prompt for each in read_lines(path, Input)} if path.exists() else {}


def _asked(prompt: Prompt) -> str:
    return "\n\n".join(filter(None, (prompt.instruction, prompt.context, prompt.question)))
