"""Writes a table of cloze items for a person to review."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from harness import Failure, InputError
from harness.files import fingerprint
from harness.store import DEFAULT_RUNS
from harness.tables import write_table
from harness_plugins.curation.assistant import Assistant, open_assistant
from harness_plugins.curation.cloze.rephrasing import UnusableError, rephrased, request
from harness_plugins.curation.cloze.sources import Found, facts_in, read_source
from harness_plugins.curation.cloze.wording import masked
from harness_plugins.curation.outputs import check_table

log = logging.getLogger(__name__)

_FAILED = "request failed"


@dataclass(frozen=True)
class Cloze:
    """A row of the table."""

    id: str
    question: str
    answer_start: str
    expected: str
    source_sentence: str
    source: str
    group: str
    """The kind of answer, by which results are then given."""


@dataclass(frozen=True)
class Clozes:
    file: Path
    items: Sequence[Cloze]
    dropped: Mapping[str, int]
    """How many facts made no item, by reason."""
    failed: int
    """Those of them that the model could not be asked about."""


def make_cloze(
    source: str | Path,
    *,
    out: str | Path,
    limit: int = 100,
    seed: int = 0,
    text_column: str | None = None,
    model: str | Path | None = None,
    model_options: Mapping[str, Any] = {},
    dtype: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
    fresh: bool = False,
    overwrite: bool = False,
) -> Clozes:
    """Write up to `limit` items for `askhist_cloze`, from a corpus, documents or curated threads."""
    if limit < 1:
        raise InputError(f"--limit is {limit}. Give 1 or more.")
    file, dropped = Path(out).expanduser(), Counter[str]()
    check_table(file, overwrite, [source])
    shared = {"dtype": dtype, "device": device, "base_url": base_url}
    with open_assistant(model, "--model", runs, fresh, model_options, **shared) as assistant:
        facts = list(islice(facts_in(read_source(Path(source).expanduser(), text_column), seed), limit))
        if not facts:
            raise InputError(
                f"No sentence of {source} states a name, date or number that the rest of it settles. "
                "Give more text, in English or Chinese."
            )
        if assistant:
            items = _rephrase(facts, assistant, dropped)
        else:
            items = [_item(each, *masked(each.fact, each.topic)) for each in facts]
    items = _without_rivals(items, dropped)
    if not items:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in dropped.items())
        raise InputError(f"No item is usable ({reasons}). Try again, or with another model or more text.")
    write_table(file, map(asdict, items))
    return Clozes(file, items, dict(dropped), dropped[_FAILED])


def _item(found: Found, question: str, start: str) -> Cloze:
    fact = found.fact
    name = fingerprint([fact.sentence, fact.answer])[:10]
    # The letter keeps a spreadsheet from reading an id as a number.
    return Cloze(f"c{name}", question, start, fact.answer, found.written, found.source, fact.kind)


def _rephrase(facts: Sequence[Found], assistant: Assistant, dropped: Counter[str]) -> list[Cloze]:
    items = []
    for found, result in zip(facts, assistant.ask([request(each) for each in facts]), strict=True):
        if isinstance(result, Failure):
            if not dropped[_FAILED]:
                log.warning("The first failure: %s", result.error)
            dropped[_FAILED] += 1
            continue
        try:
            items.append(_item(found, *rephrased(found, result)))
        except UnusableError as why:
            dropped[str(why)] += 1
    return items


def _without_rivals(items: list[Cloze], dropped: Counter[str]) -> list[Cloze]:
    """A prompt that two sentences lead to has no single answer."""
    uses = Counter((item.question, item.answer_start) for item in items)
    kept = [item for item in items if uses[item.question, item.answer_start] == 1]
    if len(kept) < len(items):
        dropped["same prompt as another"] = len(items) - len(kept)
    return kept
