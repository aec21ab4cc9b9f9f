"""Items and answers as a judge or a rater is shown them: nothing names a model or gives a grade."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from harness.files import fingerprint
from harness.prompts import Message, Prompt, ToolCall
from harness.store.records import ScoredItem
from harness.store.run import Run

Side = Literal["a", "b"]
Winner = Literal["a", "b", "tie"]
OPPOSITE: dict[Winner, Winner] = {"a": "b", "b": "a", "tie": "tie"}


@dataclass(frozen=True, slots=True)
class ShownTurn:
    """A message of a conversation as plain text, with its tool calls written out."""

    role: str
    text: str


@dataclass(frozen=True, slots=True)
class AnswerPair:
    """Two runs' answers to one item."""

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
    before: tuple[ShownTurn, ...] = ()
    """The system prompt and earlier turns, as far as they are the same in both runs."""
    after: tuple[ShownTurn, ...] = ()
    """Tool calls and results that follow the question."""
    a_turns: tuple[ShownTurn, ...] = ()
    b_turns: tuple[ShownTurn, ...] = ()
    """The rest of each run's earlier turns, where the models wrote their own earlier replies."""

    def answers(self, first: Side) -> tuple[str, str]:
        return (self.a, self.b) if first == "a" else (self.b, self.a)

    def own_turns(self, first: Side) -> tuple[tuple[ShownTurn, ...], tuple[ShownTurn, ...]]:
        return (self.a_turns, self.b_turns) if first == "a" else (self.b_turns, self.a_turns)


def pairs_of(a: Run, b: Run) -> list[AnswerPair]:
    """The items that both finished runs answered, in the first one's order."""
    others = {item.id: item for item in b.items() if item.output is not None}
    wordings = questions_of(a), questions_of(b)
    pairs = []
    for item in a.items():
        if item.output is None or (other := others.get(item.id)) is None:
            continue
        # Where only one run was given the passage, both answers are read against it.
        question = max((each.get(item.id, item.question) for each in wordings), key=lambda q: (len(q), q))
        # A system prompt that differs is part of what is being compared, and would tell the runs apart.
        system = item.system if item.system == other.system else ""
        mine, theirs = turns_of(item.history, system), turns_of(other.history, system)
        shared = sum(takewhile(bool, map(ShownTurn.__eq__, mine, theirs)))
        own = mine[shared:], theirs[shared:]
        answers = answer_of(item), answer_of(other)
        written = {
            run.id: "\n".join([*(turn.text for turn in turns), answer])
            for run, turns, answer in zip((a, b), own, answers, strict=True)
        }
        pairs.append(
            AnswerPair(
                item.id,
                question,
                item.answer_start,
                tuple(item.expected),
                *answers,
                item.cluster,
                fingerprint([item.question, item.answer_start, written]),
                mine[:shared],
                turns_of(item.tool_turns),
                *own,
            )
        )
    return pairs


def questions_of(run: Run) -> dict[str, str]:
    """By item, the last user turn without shots or retrieved passages. An imported run has none."""

    def asked(prompt: Prompt) -> str:
        return "\n\n".join(filter(None, (prompt.instruction, prompt.context, prompt.question)))

    inputs = run.inputs() if (run.folder / "inputs.jsonl").exists() else []
    return {each.item.id: asked(each.item.prompt) for each in inputs}


def answer_of(item: ScoredItem) -> str:
    """The answer and its tool calls, without the reasoning. A leading space would give a base model away."""
    return _with_calls((item.output or "").strip(), item.tool_calls)


def turns_of(messages: Iterable[Message], system: str = "") -> tuple[ShownTurn, ...]:
    turns = (ShownTurn(each.role, _with_calls(each.content.strip(), each.tool_calls)) for each in messages)
    return (ShownTurn("system", system), *turns) if system else tuple(turns)


def call_text(call: ToolCall) -> str:
    raw = call.arguments
    return f"{call.name}({raw if isinstance(raw, str) else json.dumps(dict(raw), ensure_ascii=False)})"


def _with_calls(text: str, calls: Sequence[ToolCall]) -> str:
    return "\n".join(filter(None, [text, *(f"Tool call: {call_text(call)}" for call in calls)]))
