"""The checks that a written question must pass, apart from the grader's."""

import re
from collections import defaultdict
from collections.abc import Collection
from difflib import SequenceMatcher
from enum import StrEnum

from harness.text import is_chinese, is_in_latin_script, words
from harness_plugins.corpus.bm25 import content_words
from harness_plugins.curation.sentences import SourceSentence


class Rejection(StrEnum):
    """In the order in which they apply. A question counts under the first that removes it."""

    REQUEST_FAILED = "request failed"
    UNREADABLE = "unreadable reply"
    OTHER_LANGUAGE = "in another language"
    YES_OR_NO = "yes or no question"
    OPEN_ENDED = "open-ended question"
    LONG_ANSWER = "answer too long"
    NOT_IN_QUOTE = "answer not in the quote"
    ADDS_DETAIL = "adds a name or number"
    NEEDS_DOCUMENT = "unclear without the document"
    GIVES_AWAY = "gives its answer away"
    COPIED = "copies the source"
    OTHER_ANSWER = "changes the answer"
    LIKE_THE_TEST = "worded like the test"
    GRADER_FAILED = "grader failed"
    UNSUPPORTED = "not supported by the quote"
    DUPLICATE = "near-duplicate"
    SURPLUS = "past --limit"


_MOST_ANSWER_WORDS = 12
# The share of a question's words that may be one run of the source's.
_MOST_COPIED = 0.7
_ENGLISH_QUESTION_WORDS = {"what", "which", "who", "where", "when", "why", "how", "does", "the"}
YES_OR_NO_QUESTION = re.compile(
    r"^(?:is|are|was|were|do|does|did|can|could|will|would|has|have|should|must)\b(?!.*\bor\b)|吗|是否",
    re.IGNORECASE,
)
_OPEN_ENDED = re.compile(
    r"\bwhat happened\b|\bwhat (?:are|were) some\b|\bthe (?:impact|significance|importance) of\b"
    r"|发生了什么|有(?:什么|何)(?:影响|意义)",
    re.IGNORECASE,
)
_YES_OR_NO_ANSWER = re.compile(r"(?:yes|no|sí|oui|non|ja|nein|是|否|はい|いいえ)(?:$|[,，、])", re.IGNORECASE)
_POINTS_TO_THE_DOCUMENT = re.compile(
    r"\b(?:the|given) (?:text|passage|sentence|context|document|article|excerpt|paragraph|statement|story)\b"
    r"|\bthe (?:author|writer|speaker|narrator)\b"
    r"|\b(?:this|these|those|here|above|mentioned|being (?:described|discussed|referred))\b"
    r"|\b(?:is|was|does|did|has|will|can) (?:it|that)\b(?! (?:take|cost))"
    r"|上述|文中|上文|句中|这句|这段|本文|本条|作者|该|此",
    re.IGNORECASE,
)
_PERSON = re.compile(r"\b(?:he|him|his|she|her|they|them|their)\b|^[他她它]", re.IGNORECASE)
_PRONOUN_ANSWER = re.compile(
    r"I|you|we|he|she|it|they|(?:the )?(?:author|speaker)|[我你他她它]们?", re.IGNORECASE
)
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+|\d+")


def question_problem(question: str, answer: str, sentence: SourceSentence) -> Rejection | None:
    """Why a question and its answer are no good test item."""
    quote = sentence.quote
    if _is_other_language(question, quote, sentence.language == "english"):
        return Rejection.OTHER_LANGUAGE
    if YES_OR_NO_QUESTION.search(question) or _YES_OR_NO_ANSWER.match(answer):
        return Rejection.YES_OR_NO
    if _OPEN_ENDED.search(question):
        return Rejection.OPEN_ENDED
    # A bar would split the answer into aliases.
    if len(words(answer)) > _MOST_ANSWER_WORDS * (1 if is_in_latin_script(answer) else 2) or "|" in answer:
        return Rejection.LONG_ANSWER
    if not is_stated(answer, quote):
        return Rejection.NOT_IN_QUOTE
    # Other languages, such as German, give capitals to more than names.
    details = _NAME_OR_NUMBER.findall(question) if sentence.language == "english" else []
    if not all(_share_in(each, f"{sentence.title} {sentence.heading} {quote}") for each in details):
        return Rejection.ADDS_DETAIL
    if _needs_the_document(question, answer):
        return Rejection.NEEDS_DOCUMENT
    if _share_in(answer, with_title(question, sentence.title)) > 0.5:
        return Rejection.GIVES_AWAY
    if any(_is_copied(question, text) for text in (quote, sentence.heading, sentence.title)):
        return Rejection.COPIED
    return None


def with_title(question: str, title: str) -> str:
    """The question after its document's title, unless it names that subject itself."""
    if not title or _share_in(title, question) > 0.5:
        return question
    return f"{title}{' ' if title[-1] in '.?!:。？！：' else '：' if is_chinese(title) else ': '}{question}"


def is_stated(answer: str, text: str) -> bool:
    """The text has most of the answer's content words, and all its numbers."""
    numbers = {each for each in words(answer) if each.isdigit()}
    return _share_in(answer, text) >= 0.75 and numbers <= set(words(text))


class DuplicateFinder:
    """Questions are near-duplicates if they share most content words, or many of them and the answer."""

    def __init__(self) -> None:
        self._by_word = defaultdict[str, set[tuple[frozenset[str], frozenset[str], str]]](set)

    def is_new(self, question: str, answer: str, title: str) -> bool:
        """A new question is remembered. Under another title, it may have another answer."""
        asked, said = frozenset(_terms(question)), frozenset(_terms(answer))
        for other, its_answer, its_title in set().union(*(self._by_word[word] for word in asked)):
            shared = len(asked & other)
            if (said <= its_answer or its_answer <= said) and shared >= 0.5 * min(len(asked), len(other)):
                return False
            if title == its_title and shared >= 0.8 * len(asked | other):
                return False
        for word in asked:
            self._by_word[word].add((asked, said, title))
        return True


def _terms(text: str) -> Collection[str]:
    return content_words(text) or set(words(text))


def _share_in(part: str, text: str) -> float:
    terms, present = _terms(part), {*content_words(text), *words(text)}
    return sum(term in present for term in terms) / max(len(terms), 1)


def _is_other_language(question: str, quote: str, english: bool) -> bool:
    """A model that leaves the source's language writes in another script, or else in English."""
    if is_in_latin_script(question) != is_in_latin_script(quote) and _share_in(question, quote) < 0.5:
        return True
    return not english and len(_ENGLISH_QUESTION_WORDS.intersection(words(question)) - set(words(quote))) > 1


def _needs_the_document(question: str, answer: str) -> bool:
    if _POINTS_TO_THE_DOCUMENT.search(question) or _PRONOUN_ANSWER.fullmatch(answer):
        return True
    if (person := _PERSON.search(question)) and not re.search(
        r" [A-Z]|\b[Ww]ho\b", question[: person.start()]
    ):
        return True
    return len(content_words(question)) < 2


def _is_copied(question: str, text: str) -> bool:
    asked = words(question)
    run = SequenceMatcher(None, asked, words(text), autojunk=False).find_longest_match().size
    return run > _MOST_COPIED * len(asked)
