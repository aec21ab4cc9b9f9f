"""Propositional idea density, by the main rules of CPIDR (Brown and others, 2008) over Penn Treebank tags."""

import re
from collections.abc import Iterable

_TOKEN = re.compile(r"\w+(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+(?:[-.,]\d+|-\w+)*|[^\w\s]", re.IGNORECASE)
# Verbs, adjectives, adverbs, prepositions, conjunctions, determiners, possessives and question words.
_PROPOSITIONS = ("VB", "JJ", "RB", "IN", "TO", "CC", "CD", "DT", "PDT", "POS", "PRP$", "W")
_ARTICLES = {"a", "an", "the"}
_BE = {"am", "is", "are", "was", "were", "be", "been", "being", "'m", "'re", "'s"}
_AUXILIARIES = _BE | {"have", "has", "had", "having", "'ve", "'d", "do", "does", "did"}
_LINKING = _BE | {
    form
    for verb in ("seem", "appear", "remain", "look", "sound", "smell")
    for form in (verb, verb + "s", verb + "ed")
}
_PAIRED = {"either": "or", "neither": "nor", "both": "and", "if": "then"}


def count_ideas(sentences: Iterable[str]) -> tuple[int, int]:
    """The propositions and the words in English sentences."""
    from textblob.en import parser

    ideas = size = 0
    for sentence in sentences:
        tagged = parser.find_tags(_TOKEN.findall(sentence.replace("’", "'")))
        kept = [(word.lower(), tag) for word, tag in tagged if word[-1].isalnum()]
        ideas += sum(_is_proposition(*kept[n], kept[n + 1 : n + 11]) for n in range(len(kept)))
        size += sum(word[0] != "'" and word != "n't" for word, _ in kept)
    return ideas, size


def _is_proposition(word: str, tag: str, after: list[tuple[str, str]]) -> bool:
    if word in _ARTICLES or not tag.startswith(_PROPOSITIONS):
        return False
    following = next((each for _, each in after if not each.startswith("RB")), "")
    if following.startswith("VB") and (word in _AUXILIARIES or word == "to"):
        return False
    if word in _LINKING and following.startswith("JJ"):
        return False
    if tag == "CD":
        return any(each.startswith("NN") for _, each in after[:5])
    return all(each != _PAIRED.get(word) for each, _ in after)
