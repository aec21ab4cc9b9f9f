"""`harness make-cloze`: writes sentences to complete from documents, by rule, for a person to review."""

import logging
import random
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from harness import Failure, InputError
from harness.files import fingerprint
from harness.runner import CachedRunner
from harness.store import DEFAULT_RUNS
from harness.tables import write_table
from harness.text import is_chinese
from harness_plugins.corpus.document import CorpusDocument
from harness_plugins.curation.arguments import check_table, open_runner
from harness_plugins.curation.cloze.chinese import chinese_facts
from harness_plugins.curation.cloze.english import english_facts
from harness_plugins.curation.cloze.facts import Fact, gives_away
from harness_plugins.curation.cloze.rephrase import UnusableReplyError, rephrase_request, rephrased
from harness_plugins.curation.sentences import SourceSentence, read_source, sections_of

log = logging.getLogger(__name__)

T = TypeVar("T")
SourcedFact = tuple[Fact, SourceSentence]

_FAILED = "request failed"
_SAMPLED_DOCUMENTS = 50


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
    encoding: str | None = None,
    model: str | Path | None = None,
    model_options: Mapping[str, Any] = {},
    dtype: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
    fresh: bool = False,
    overwrite: bool = False,
) -> Clozes:
    """Write up to `limit` items for `askhist_cloze`, from a corpus, documents or curated threads.

    Args:
        out: An .xlsx, .csv, .tsv or .jsonl file.
        limit: The most items.
        seed: Changes which facts are chosen.
        text_column: The column that holds a table's text.
        model: Have this model rephrase each fact: a folder, hub name, openai:NAME or vllm:NAME.
        overwrite: Replace the file if it exists.
    """
    if limit < 1:
        raise InputError(f"--limit is {limit}. Give 1 or more.")
    file, dropped = Path(out).expanduser(), Counter[str]()
    check_table(file, overwrite, [source])
    shared = {"dtype": dtype, "device": device, "base_url": base_url}
    with open_runner(model, "--model", runs, fresh, model_options, **shared) as runner:
        documents = read_source(source, text_column, encoding)
        facts = list(islice(facts_in(documents, seed, anywhere=model is not None), limit))
        if not facts:
            raise InputError(
                f"No English or Chinese sentence of {source} leads up to a name, date or quantity. "
                "Have a model write questions with `harness make-qa`."
            )
        if model is None:
            items = [_item(fact, sentence, *fact.prompt(_topic(sentence))) for fact, sentence in facts]
        else:
            items = _rephrase(facts, runner, str(model), dropped)
    items = _without_ambiguous(items, dropped)
    if not items:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in dropped.items())
        raise InputError(f"No item is usable ({reasons}). Try again, or with another model or more text.")
    write_table(file, map(asdict, items))
    return Clozes(file, items, dict(dropped), dropped[_FAILED])


def facts_in(documents: list[CorpusDocument], seed: int, *, anywhere: bool = False) -> Iterator[SourcedFact]:
    """One from each document, then a second from each, and so on, and likewise from a document's sections.

    No sentence serves twice. With `anywhere`, the answer need not follow the words that determine it.
    """
    chance, seen = random.Random(seed), set[str]()
    shuffled = chance.sample(documents, len(documents))
    sample = [each.text for each in shuffled[:_SAMPLED_DOCUMENTS]]

    @cache
    def is_everywhere(name: str) -> bool:
        """Such a name is the first guess for any blank."""
        return len(sample) >= _SAMPLED_DOCUMENTS // 5 and 2 * sum(name in each for each in sample) > len(
            sample
        )

    def of_section(section: list[SourceSentence]) -> Iterator[SourcedFact]:
        for sentence in chance.sample(section, len(section)):
            text, topic = sentence.text, _topic(sentence)
            facts = [
                fact
                for fact in (chinese_facts if is_chinese(text) else english_facts)(text, topic)
                if (anywhere or fact.completes)
                and fact.answer in sentence.written
                and not gives_away(f"{topic} {fact.before}", fact.answer)
                and not (fact.kind == "name" and is_everywhere(fact.answer))
            ]
            if facts and text not in seen:
                seen.add(text)
                yield chance.choice(facts), sentence

    def of_document(document: CorpusDocument) -> Iterator[SourcedFact]:
        sections = sections_of(document)
        yield from _round_robin(map(of_section, chance.sample(sections, len(sections))))

    return _round_robin(map(of_document, shuffled))


def _round_robin(iterators: Iterable[Iterator[T]]) -> Iterator[T]:
    queue = deque(iterators)
    while queue:
        iterator = queue.popleft()
        for found in islice(iterator, 1):
            queue.append(iterator)
            yield found


def _topic(sentence: SourceSentence) -> str:
    return " > ".join(filter(None, (sentence.title, sentence.heading)))


def _item(fact: Fact, sentence: SourceSentence, question: str, start: str) -> Cloze:
    # The letter keeps a spreadsheet from reading an id as a number.
    name = f"c{fingerprint([sentence.text, fact.answer])[:10]}"
    return Cloze(name, question, start, fact.answer, sentence.written, sentence.source, fact.kind)


def _rephrase(
    facts: Sequence[SourcedFact], runner: CachedRunner, model: str, dropped: Counter[str]
) -> list[Cloze]:
    items = []
    results = runner(model, [rephrase_request(fact, _topic(sentence)) for fact, sentence in facts])
    for (fact, sentence), result in zip(facts, results, strict=True):
        if isinstance(result, Failure):
            if not dropped[_FAILED]:
                log.warning("The first failure: %s", result.error)
            dropped[_FAILED] += 1
            continue
        try:
            items.append(_item(fact, sentence, *rephrased(fact, _topic(sentence), result)))
        except UnusableReplyError as why:
            dropped[str(why)] += 1
    return items


def _without_ambiguous(items: list[Cloze], dropped: Counter[str]) -> list[Cloze]:
    """A prompt that two sentences lead to has no single answer."""
    uses = Counter((item.question, item.answer_start) for item in items)
    kept = [item for item in items if uses[item.question, item.answer_start] == 1]
    if len(kept) < len(items):
        dropped["same prompt as another"] = len(items) - len(kept)
    return kept
