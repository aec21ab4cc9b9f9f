"""How well a model predicts whole texts."""

import logging

from harness import Decoding, Item, Logprobs, Prompt, Request, Table, Task
from harness.documents import read_documents
from harness_tasks.bundled import DATA

log = logging.getLogger(__name__)

BUNDLED = Table(DATA / "sermons")


def perplexity(data: Table = BUNDLED, shots: int = 0) -> Task:
    """Bits per byte of texts of any length: a table's column `text`, a text file or a folder of them. The
    12 bundled sermons are model-written.
    """
    if shots:
        log.warning("perplexity scores each text from its own start, so it shows no shots.")
    items = [Item(each.id, Prompt.raw(""), (each.text,), each.group) for each in read_documents(data)]
    return Task(items, ["perplexity"], requests=_requests)


def _requests(item: Item, decoding: Decoding) -> dict[str, Request]:
    return {"text": Logprobs(item.id, Prompt.raw(""), item.expected, rolling=True)}
