"""The Knowledge Filling task of the r/AskHistorians study."""

from dataclasses import replace

from harness import Decoding, Generate, Item, Logprobs, Prompt, Request, Table, Task
from harness_tasks.bundled import bundled

BUNDLED = bundled("askhist_cloze")


def askhist_cloze(data: Table = BUNDLED) -> Task:
    """Finish a sentence with a missing historical fact. The 400 bundled items are model-written, so
    scores on them are not comparable with the paper's Table 1.
    """
    items = [
        Item(
            row.id,
            Prompt.raw(row.text("question"), row.text("answer_start")),
            row.texts("expected"),
            row.text("group"),
            source=row.text("source"),
        )
        for row in data.rows("answer_start", "expected", optional=["question", "source"])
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
    gap = (
        ""
        if "\u2e80" <= prompt.answer_start[-1] <= "\u9fff" or prompt.answer_start[-1] in "，：“（($£€"
        else " "
    )
    return {
        "answer": Generate(item.id, prompt, decoding),
        "expected": Logprobs(item.id, prompt, (gap + item.expected[0],), optional=True),
    }
