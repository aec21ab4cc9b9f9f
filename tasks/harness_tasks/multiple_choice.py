"""Questions with a few choices, scored by likelihood or by the letters that the model writes."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase as LETTERS
from typing import Any, Literal

from harness import Decoding, Generate, InputError, Item, Logprobs, Request, Table, Task
from harness_tasks.bundled import bundled
from harness_tasks.choices import Key, read_choice_table
from harness_tasks.questions import ITEM_COLUMNS, question_item
from harness_tasks.wording import next_turn, wording_for

BUNDLED = bundled("general_zh_choices")
REPLY_TOKENS = 512
"""With method=reply, a model may work its way to the letter."""


def multiple_choice(
    data: Table = BUNDLED, method: Literal["letters", "text", "reply"] | None = None, key: Key | None = None
) -> Task:
    """Multiple-choice questions, scored by likelihood or by reply. The sample data is model-written.

    Args:
        data: A table with `question`, the answer, and columns A, B, C... or a list `choices`.
        method: Compare the likelihood of the `letters` or of the choices' `text`, or read a `reply`.
        key: How the answer names a choice: `letter`, `text`, `index` (from 0) or `number` (from 1).
    """
    table = read_choice_table(data, key, ITEM_COLUMNS)
    several = any(len(right) > 1 for right in table.rights)
    if several and method in ("letters", "text"):
        raise InputError(
            f"{data.name} has questions with several right choices, which likelihood can't score. "
            "Use -T method=reply."
        )
    lettered = method != "text" if method or several else table.lettered
    wording = wording_for(each.prompt.question for each in table.conversations)
    instruction = wording.pick_letters if several else wording.pick_letter
    items = []
    for conversation, choices, right in zip(table.conversations, table.choices, table.rights, strict=True):
        question = conversation.prompt.question
        prompt = replace(
            conversation.prompt,
            question=with_letters(question, choices) if lettered else question,
            instruction=instruction if lettered else "",
            cues=wording.question_cues,
        )
        expected = ", ".join(LETTERS[at] for at in right) if lettered else choices[right[0]]
        fields = choice_fields(question, choices, right, lettered)
        items.append(question_item(conversation, prompt, (expected,), **fields))
    written = several or method == "reply"
    return Task(
        items,
        ["choice"],
        {"several": True} if several else {},
        decoding=Decoding(REPLY_TOKENS if written else 64, next_turn(wording.question_cues[0])),
        requests=ask_for_reply if written else ask_choice,
    )


def with_letters(question: str, choices: Sequence[str]) -> str:
    return "\n".join([question, *(f"{LETTERS[number]}. {text}" for number, text in enumerate(choices))])


def choice_fields(
    question: str, choices: Sequence[str], right: Sequence[int], lettered: bool
) -> dict[str, Any]:
    """The fields of a multiple-choice item. Without letters, a choice that repeats the right one is right."""
    same = right if lettered else [at for at, text in enumerate(choices) if text == choices[right[0]]]
    return {"query": question, "choices": tuple(choices), "right": tuple(same), "lettered": lettered}


def ask_for_reply(item: Item, decoding: Decoding) -> dict[str, Request]:
    return {"choice": Generate(item.id, item.prompt, decoding)}


def ask_choice(item: Item, decoding: Decoding) -> dict[str, Request]:
    """The likelihood of each choice, or a written letter from a model that gives no log-probabilities."""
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
