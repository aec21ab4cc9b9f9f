"""The facts of a set of documents, in a seeded order that spreads over all of them."""

import random
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.text import is_chinese, sentences
from harness_plugins.corpus.document import CorpusDocument
from harness_plugins.corpus.readers import read_documents
from harness_plugins.curation.cloze.chinese import chinese_facts
from harness_plugins.curation.cloze.english import english_facts
from harness_plugins.curation.cloze.facts import Fact, gives_away
from harness_plugins.curation.cloze.stories import story_facts
from harness_plugins.curation.cloze.wording import masked
from harness_plugins.curation.reddit.datasets import files_in

# Someone else's words, which the writer may go on to dispute.
_QUOTED_LINE = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\((?:[^()\s]|\([^()\s]*\))+\)")
_MARKUP = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|\[(?:\d{1,3}|citation needed)\]|^第\w{1,8}条\s")
_WRAPPED_CHINESE = re.compile(r"(?<=[^\x00-\u2fff])\n(?=[^\x00-\u2fff])")
_SAMPLE = 50


@dataclass(frozen=True)
class Found:
    fact: Fact
    topic: str
    source: str
    written: str
    """The sentence as its source has it."""


def read_source(path: Path, text_column: str | None) -> list[CorpusDocument]:
    """Of curated threads only the training answers are read: the test is of what a model was shown."""
    answers = files_in(path)["answers/train"]
    return list(read_documents(answers if answers.is_file() else path, text_column=text_column))


def facts_in(documents: list[CorpusDocument], seed: int) -> Iterator[Found]:
    """One from each document, then a second from each, and so on. No sentence serves twice.

    Those that stand alone come first, and then those of stories, which need the sentence before.
    """
    chance, seen = random.Random(seed), set[str]()
    shuffled = chance.sample(documents, len(documents))
    sample = list(dict.fromkeys(each.text for each in shuffled))[:_SAMPLE]

    @cache
    def is_everywhere(name: str) -> bool:
        """Such a name is the first guess for any blank, and has other names that would do."""
        return len(sample) >= _SAMPLE // 5 and 2 * sum(name in text for text in sample) > len(sample)

    def is_new(found: Found) -> bool:
        fact = found.fact
        return fact.sentence not in seen and not (fact.kind == "name" and is_everywhere(fact.answer))

    for find in (_lone, _told):
        queue = deque(_facts_of(each, find, chance) for each in shuffled)
        while queue:
            source = queue.popleft()
            if found := next(filter(is_new, source), None):
                seen.add(found.fact.sentence)
                queue.append(source)
                yield found


def _facts_of(
    document: CorpusDocument,
    find: Callable[[str, str, str], tuple[str, Iterable[Fact]]],
    chance: random.Random,
) -> Iterator[Found]:
    title = " ".join(document.title.replace("_", " ").split())
    written = sentences(_QUOTED_LINE.sub("", document.text))
    for at in chance.sample(range(len(written)), len(written)):
        topic, found = find(_plain(written[at]), title, written[at - 1] if at else "")
        facts = [
            fact
            for fact in found
            if fact.answer in written[at]
            and not any(gives_away(part, fact.answer) for part in masked(fact, topic))
        ]
        if facts:
            yield Found(chance.choice(facts), topic, document.source, written[at])


def _lone(sentence: str, title: str, _: str) -> tuple[str, Iterable[Fact]]:
    return title, (chinese_facts if is_chinese(sentence) else english_facts)(sentence, title)


def _told(sentence: str, title: str, lead: str) -> tuple[str, Iterable[Fact]]:
    """With no title, nothing would say whose story it is."""
    topic = f'{title}, after "{_plain(lead)}"' if lead and lead != title else title
    return topic, story_facts(sentence) if title else ()


def _plain(written: str) -> str:
    return " ".join(_MARKUP.sub("", _LINK.sub(r"\1", _WRAPPED_CHINESE.sub("", written))).split())
