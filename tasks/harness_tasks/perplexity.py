"""How well a model predicts whole texts."""

import logging

from harness import Decoding, Item, Logprobs, Prompt, Request, Table, Task
from harness.documents import read_documents
from harness_tasks.bundled import DATA

log = logging.getLogger(__name__)

BUNDLED = Table(DATA / "sermons")


def perplexity(data: Table = BUNDLED, shots: int = 0) -> Task:
    """Perplexity and bits per byte on your own texts. The sample data is model-written.

    Args:
        data: A table with `text`, a text file, or a folder of them. By default, 12 sermons.
        shots: Has no effect: each text is scored from its own start.
    """
    if shots:
        log.warning("perplexity scores each text from its own start, so it shows no shots.")
    items = [Item(each.id, Prompt.raw(""), (each.text,), each.group) for each in read_documents(data)]
    return Task(items, ["perplexity"], requests=_requests)


def _requests(item: Item, decoding: Decoding) -> dict[str, Request]:
    return {"text": Logprobs(item.id, Prompt.raw(""), item.expected, rolling=True)}
