"""The facts of a set of documents, in a seeded order that spreads over all of them."""

import random
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.scorers.sentences import sentences
from harness.scorers.words import is_chinese
from harness_plugins.corpus.document import Document
from harness_plugins.corpus.reading.files import read_documents
from harness_plugins.curation.cloze.chinese import chinese_facts
from harness_plugins.curation.cloze.english import english_facts
from harness_plugins.curation.cloze.facts import Fact, gives_away
from harness_plugins.curation.cloze.wording import masked
from harness_plugins.curation.reddit.datasets import files_in

# Someone else's words, which the writer may go on to dispute.
_QUOTED_LINE = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\((?:[^()\s]|\([^()\s]*\))+\)")
_MARKUP = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|\[(?:\d{1,3}|citation needed)\]|^第\w{1,8}条\s")
_WRAPPED_CHINESE = re.compile(r"(?<=[^\x00-\u2fff])\n(?=[^\x00-\u2fff])")


@dataclass(frozen=True)
class Found:
    fact: Fact
    topic: str
    source: str
    written: str
    """The sentence as its source has it."""


def read_source(path: Path, text_column: str | None) -> list[Document]:
    """Of curated threads only the training answers are read: the test is of what a model was shown."""
    answers = files_in(path)["answers/train"]
    return list(read_documents(answers if answers.is_file() else path, text_column=text_column))


def facts_in(documents: list[Document], seed: int) -> Iterator[Found]:
    """One from each document, then a second from each, and so on. No sentence serves twice."""
    chance, seen = random.Random(seed), set[str]()
    queue = deque(_facts_of(each, chance) for each in chance.sample(documents, len(documents)))
    while queue:
        source = queue.popleft()
        if found := next((each for each in source if each.fact.sentence not in seen), None):
            seen.add(found.fact.sentence)
            queue.append(source)
            yield found


def _facts_of(document: Document, chance: random.Random) -> Iterator[Found]:
    topic = " ".join(document.title.replace("_", " ").split())
    written = sentences(_QUOTED_LINE.sub("", document.text))
    for each in chance.sample(written, len(written)):
        sentence = " ".join(_MARKUP.sub("", _LINK.sub(r"\1", _WRAPPED_CHINESE.sub("", each))).split())
        find = chinese_facts if is_chinese(sentence) else english_facts
        facts = [
            fact
            for fact in find(sentence, topic)
            if fact.answer in each and not any(gives_away(part, fact.answer) for part in masked(fact, topic))
        ]
        if facts:
            yield Found(chance.choice(facts), topic, document.source, each)
