"""General abilities that fine-tuning should keep. The items come from a seed, with no download."""

import re
import tomllib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

from harness import Decoding, Item, Prompt, Table, Task, preset
from harness_plugins.check.instructions import RULES, TOPICS, WORDS
from harness_tasks.multiple_choice import multiple_choice

_CHOICES = 4
_SUMS = 250

general_text = preset(
    "perplexity", "Bits per byte of 40 model-written texts on general topics.", data="bundled:general_texts"
)


def general_knowledge() -> Task:
    """Everyday facts in geography, science, literature and language, as choices. They are model-written."""
    random, rows = Random(0), []
    for topic, table in tomllib.loads(Path(__file__).with_name("facts.toml").read_text("utf-8")).items():
        facts = dict(fact.strip().split("=") for fact in re.split("[;\n]", table["facts"]))
        for subject, answer in facts.items():
            others = random.sample(sorted(set(facts.values()) - {answer}), _CHOICES - 1)
            rows.append(_row(table["question"].format(subject), answer, others, topic, random))
    return multiple_choice(Table(rows), method="text", key="index")


def general_arithmetic() -> Task:
    """Sums, differences, products and quotients of small whole numbers, as choices."""
    random, rows = Random(0), []
    for operation, questions in _operations():
        for question, answer in random.sample(questions, min(_SUMS, len(questions))):
            # The answer's rank among the choices is random, so that no preference for a size can find it.
            rank = random.randrange(min(_CHOICES, answer + 1))
            others = [str(answer + step - rank) for step in range(_CHOICES) if step != rank]
            rows.append(_row(f"What is {question}?", str(answer), others, operation, random))
    return multiple_choice(Table(rows), method="text", key="index")


def _instructions() -> Task:
    random, items = Random(0), []
    for topic, (name, rule) in product(TOPICS, RULES.items()):
        word = random.choice(WORDS)
        prompt = Prompt(rule.request.format(topic=topic, word=word))
        items.append(Item(f"{name}: {topic}", prompt, group=name, data={"rule": name, "word": word}))
    return Task(items, ["instruction", "behaviour"], decoding=Decoding(stop=("\nQuestion:",)))


# The length is part of the test, since each request asks for a sentence or two.
general_instructions = preset(
    _instructions,
    "Short writing tasks, each with one instruction that a rule can check. They are model-written.",
    max_tokens=96,
    reasoning_tokens=Decoding().reasoning_tokens,
)


def _operations() -> Iterator[tuple[str, list[tuple[str, int]]]]:
    small, tables = list(product(range(1, 21), repeat=2)), list(product(range(2, 13), repeat=2))
    yield "addition", [(f"{a} + {b}", a + b) for a, b in small]
    yield "subtraction", [(f"{a + b} - {b}", a) for a, b in small]
    yield "multiplication", [(f"{a} times {b}", a * b) for a, b in tables]
    yield "division", [(f"{a * b} divided by {b}", a) for a, b in tables]


def _row(question: str, answer: str, others: list[str], group: str, random: Random) -> dict[str, Any]:
    place = random.randrange(_CHOICES)
    choices = [*others[:place], answer, *others[place:]]
    return {"question": question, "choices": choices, "expected": place, "group": group}
