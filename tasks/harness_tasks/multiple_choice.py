"""Questions with a few choices, scored by likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase as LETTERS
from typing import Any, Literal

from harness import Decoding, Generate, Item, Logprobs, Prompt, Request, Table, Task
from harness_tasks.bundled import bundled
from harness_tasks.choices import Key, lettered_columns, read_choices, read_key
from harness_tasks.questions import question_item
from harness_tasks.wording import next_turn, wording_for

BUNDLED = bundled("general_zh_choices")


def multiple_choice(
    data: Table = BUNDLED, method: Literal["letters", "text"] | None = None, key: Key | None = None
) -> Task:
    """Pick the likeliest choice, from columns A, B, C... or a list `choices`. The 40 bundled Chinese
    questions are model-written.
    """
    synonyms = {"choices": ["endings"], "expected": ["answer key", "label", "correct"]}
    columns = lettered_columns(data)
    needed = [*columns][:2] or ["choices"]
    rows = data.rows(
        "question", "expected", *needed, optional=["context", "source", *columns], synonyms=synonyms | columns
    )
    all_choices = [read_choices(row, list(columns)) for row in rows]
    rights = read_key(rows, all_choices, key, lettered=bool(columns))
    lettered = method == "letters" if method else bool(columns)
    wording = wording_for(row.text("question") for row in rows)
    items = []
    for row, choices, right in zip(rows, all_choices, rights, strict=True):
        question = row.text("question")
        prompt = Prompt(question, context=row.text("context"), cues=wording.question_cues)
        if lettered:
            prompt = replace(
                prompt, question=with_letters(question, choices), instruction=wording.pick_letter
            )
        expected = LETTERS[right] if lettered else choices[right]
        items.append(
            question_item(row, prompt, (expected,), **choice_data(question, choices, right, lettered))
        )
    decoding = Decoding(max_tokens=64, stop=next_turn(wording.question_cues[0]))
    return Task(items, ["choice"], decoding=decoding, requests=ask_choice)


def with_letters(question: str, choices: Sequence[str]) -> str:
    return "\n".join([question, *(f"{LETTERS[number]}. {text}" for number, text in enumerate(choices))])


def choice_data(question: str, choices: Sequence[str], right: int, lettered: bool) -> dict[str, Any]:
    """What `ask_choice` and the scorer read from an item. A choice that repeats the right one is right."""
    same = [right] if lettered else [n for n, text in enumerate(choices) if text == choices[right]]
    return {"query": question, "choices": choices, "right": tuple(same), "lettered": lettered}


def ask_choice(item: Item, decoding: Decoding) -> dict[str, Request]:
    """The likelihood of each choice, or of a model that gives none, a written letter."""
    choices, prompt = item.choices, item.prompt
    options = letters = tuple(LETTERS[: len(choices)])
    if not item.lettered:
        options = choices
        instruction = f"{prompt.instruction} {wording_for([prompt.question]).pick_letter}".strip()
        prompt = replace(prompt, question=with_letters(prompt.question, choices), instruction=instruction)
    fallback = Generate(item.id, prompt, decoding, letters)
    return {
        "choice": Logprobs(item.id, item.prompt, tuple(f" {each}" for each in options), fallback=fallback)
    }
