"""Conversations with a system prompt and earlier turns, for a model that takes no time."""

from collections.abc import Iterator

from benchmarks.case import Case
from benchmarks.free_model import PLUGIN, questions
from benchmarks.ours import time_eval
from benchmarks.results import Result


def measure(case: Case) -> Iterator[Result]:
    count = case.count(2000)
    rows = (
        {
            "messages": [
                {"role": "system", "content": "You keep the logs of a shipping line."},
                {"role": "user", "content": f"Have you read the log of {row['group']}?"},
                {"role": "assistant", "content": "I have. What would you like to know?"},
                {"role": "user", "content": row["question"]},
                {"role": "assistant", "content": row["expected"]},
            ]
        }
        for row in questions(count, case.seed)
    )
    task = case.task("conversations", "short_qa", rows)
    yield Result(
        "conversations", count, time_eval(case, "chats", task, "free", plugin=PLUGIN).outside_model()
    )
