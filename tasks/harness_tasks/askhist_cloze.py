"""The Knowledge Filling task of the r/AskHistorians study."""

from dataclasses import replace

from harness import Decoding, Generate, Item, Logprobs, Request, Table, Task
from harness.tables import read_conversations
from harness.text import spaced
from harness_tasks.bundled import bundled
from harness_tasks.questions import ITEM_COLUMNS, question_item

BUNDLED = bundled("askhist_cloze")


def askhist_cloze(data: Table = BUNDLED) -> Task:
    """Sentence completion of facts. The sample data is model-written, and not the paper's test set.

    Args:
        data: A table with `answer_start`, `expected` and optionally `question`. By default, 400 items.
    """
    conversations = read_conversations(data, "answer_start", "expected", optional=["question", *ITEM_COLUMNS])
    items = [
        question_item(each, replace(each.prompt, chat=False, cues=("", "")), each.expected)
        for each in conversations
    ]
    return Task(
        items,
        scorers=["match", "expected_logprob"],
        scorer_options={"cloze": True},
        decoding=Decoding(max_tokens=16, first_line=True),
        requests=_requests,
    )


def _requests(item: Item, decoding: Decoding) -> dict[str, Request]:
    prompt = item.prompt
    if prompt.chat and not prompt.question:
        prompt = replace(prompt, question="Finish the sentence.")
    # Chinese puts no space between words.
    last = prompt.answer_start[-1]
    gap = "" if spaced(last) != last or last in "，：“（($£€、。《》「」『』【】" else " "
    return {
        "answer": Generate(item.id, prompt, decoding),
        "expected": Logprobs(item.id, prompt, (gap + item.expected[0],), optional=True),
    }
