"""The sentences of a set of documents, each with its heading and context, to make test items from."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Literal

import regex

from harness import InputError
from harness.tables import data_path
from harness.text import is_chinese, sentences, separator
from harness_plugins.corpus.document import CorpusDocument, is_english
from harness_plugins.corpus.readers import read_documents
from harness_plugins.curation.reddit.datasets import files_in

Language = Literal["english", "chinese", "other"]

# Code, and quoted lines, which the writer may go on to dispute.
_SKIPPED = re.compile(r"^[ \t]*(?:```[^\n]*\n(?s:.*?)(?:^[ \t]*```|\Z)|>.*)", re.MULTILINE)
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|(^#{1,6}[ \t].*)", re.MULTILINE)
# A short line on its own, such as a title or an FAQ's question, and no sentence, list item or table row.
_BARE_HEADING = re.compile(r"(?![-*•|]\s|\d+[.)]\s)[^\n\t。！]{0,100}[^\s.!,;:。！，；：\"”’)）]")
_LINK = re.compile(r"!?\[([^\[\]]{0,200})\]\((?:[^()\s]|\([^()\s]*\))+\)")
_MARKUP = re.compile(r"\*+|`|(?<!\w)_+|_+(?!\w)|\[(?:\d{1,3}|citation needed)\]|^第\w{1,8}条\s|^#+\s")
# A longer sentence, as in a transcript with no punctuation, is cut between words.
_LONGEST = 600
_LANGUAGE_SAMPLE = 2000


@dataclass(frozen=True)
class SourceSentence:
    source: str
    language: Language
    title: str
    heading: str
    """Of its section, if that is not the title."""
    written: str
    """As the document has it, with any markup."""
    lead: str
    """The text from the start of the section's previous sentence up to this one, if that is short."""

    @property
    def text(self) -> str:
        return unformatted(self.written)

    @property
    def quote(self) -> str:
        """The sentence and the one before it, exactly as the document has them."""
        return self.lead + self.written


def read_source(source: str | Path, text_column: str | None, encoding: str | None) -> list[CorpusDocument]:
    """Each distinct text. Of curated threads, only the answers of the training split are read."""
    path = data_path(source)
    answers = files_in(path)["answers/train"]
    found = read_documents(answers if answers.is_file() else path, text_column=text_column, encoding=encoding)
    distinct: dict[str, CorpusDocument] = {}
    for document in found:
        distinct.setdefault(document.text, document)
    if not distinct:
        raise InputError(f"{source} holds no text. Give a corpus, or a file or folder of documents.")
    return list(distinct.values())


def sections_of(document: CorpusDocument) -> list[list[SourceSentence]]:
    """The sentences under each heading."""
    title, sections = unformatted(document.title.replace("_", " ")), []
    language = _language(document.text[:_LANGUAGE_SAMPLE])
    for heading, start, end in _sections(document.text):
        found: list[SourceSentence] = []
        heading, previous, at = "" if heading == title else heading, start, start
        for written in _sentences(document.text[start:end]):
            if (place := document.text.find(written, at, end)) >= 0:
                lead = document.text[previous:place] if found and place - previous <= _LONGEST // 2 else ""
                lead = "" if _SKIPPED.search(lead) else lead
                found.append(SourceSentence(document.source, language, title, heading, written, lead))
                previous, at = place, place + len(written)
        sections.append(found)
    return sections


def unformatted(written: str) -> str:
    """The text on one line, without Markdown and citation marks."""
    lines = filter(None, map(str.strip, _MARKUP.sub("", _LINK.sub(r"\1", written)).split("\n")))
    return " ".join(reduce(lambda text, line: text + separator(text, line) + line, lines, "").split())


def _language(sample: str) -> Language:
    if is_chinese(sample) and not regex.search(r"\p{Hiragana}", sample):
        return "chinese"
    return "english" if is_english(sample) else "other"


def _sections(text: str) -> Iterator[tuple[str, int, int]]:
    """Each heading, with where the text under it starts and ends."""
    blanked = _SKIPPED.sub(lambda found: " " * len(found[0]), text)
    paragraphs = [each.strip() for each in _PARAGRAPH_BREAK.split(blanked) if each and re.search(r"\w", each)]
    bare = [bool(_BARE_HEADING.fullmatch(each)) for each in paragraphs]
    heading, start, at = "", 0, 0
    for number, paragraph in enumerate(paragraphs):
        place = blanked.index(paragraph, at)
        at = place + len(paragraph)
        # Several short lines in a row are a list, of which only the last can head what follows.
        if re.match(r"#{1,6}\s", paragraph) or bare[number : number + 2] == [True, False]:
            yield heading, start, place
            heading, start = unformatted(paragraph), at
    yield heading, start, len(text)


def _sentences(text: str) -> Iterator[str]:
    for sentence in sentences(_SKIPPED.sub("", text)):
        if len(sentence) <= _LONGEST:
            yield sentence
        else:
            yield from textwrap.wrap(sentence, _LONGEST // 2, expand_tabs=False, replace_whitespace=False)
