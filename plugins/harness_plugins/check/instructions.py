"""Instructions that a rule can check, and the scorer that checks them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from harness import Answer, Score, Scorer
from harness.text import sentences, words

_TOPICS = """
    the ocean, autumn, bicycles, bread, libraries, the moon, volcanoes, chess, gardens, trains, bees,
    coffee, mountains, rivers, deserts, sleep, music, football, cats, dogs, horses, penguins, forests, rain,
    snow, bridges, clocks, maps, cameras, computers, hospitals, schools, museums, airports, farming,
    cooking, swimming, painting, poetry, friendship, holidays, money, recycling, electricity, gravity,
    dinosaurs, castles, islands, cheese, apples, tea, shoes, paper, glass, the wind, the sun, owls, whales,
    spiders, ships, dancing, cinema, newspapers, telephones, robots, rockets, magnets, candles, umbrellas,
    mirrors, lakes, caves, rice, salt, honey, wool, pianos, tennis, running, camping, fishing, markets,
    villages, cities, spring, thunder, shadows, seeds, wolves, elephants
"""
TOPICS = [topic.strip() for topic in _TOPICS.split(",")]
WORDS = ("bright", "quiet", "together", "simple", "often", "world", "gentle", "today", "small", "people")


@dataclass(frozen=True)
class Rule:
    request: str
    holds: Callable[[str, str], object]
    """Of the reply and the item's word."""


def _list_items(text: str, mark: str) -> int:
    return len(re.findall(rf"^\s*{mark}\s+\S", text, re.MULTILINE))


_SENTENCE = "Write one sentence about {topic}."
RULES = {
    "include": Rule(_SENTENCE + ' Use the word "{word}" in it.', lambda text, word: word in words(text)),
    "start": Rule(_SENTENCE + ' Start with the word "{word}".', lambda text, word: words(text)[:1] == [word]),
    "lower case": Rule(_SENTENCE + " Use only lower-case letters.", lambda text, _: text.islower()),
    "capitals": Rule(_SENTENCE + " Write it all in capital letters.", lambda text, _: text.isupper()),
    "no commas": Rule(_SENTENCE + " Do not use any commas.", lambda text, _: "," not in text),
    "quotes": Rule(
        _SENTENCE + " Put it in double quotation marks.", lambda text, _: re.fullmatch(r'["“].+["”]\.?', text)
    ),
    "few words": Rule("Describe {topic} in at most 20 words.", lambda text, _: len(text.split()) <= 20),
    "two sentences": Rule(
        "Write exactly two sentences about {topic}.", lambda text, _: len(sentences(text)) == 2
    ),
    "question": Rule(
        "Ask me one short question about {topic}.", lambda text, _: text.rstrip('"”').endswith("?")
    ),
    "numbered list": Rule(
        "Give a numbered list of three words related to {topic}.",
        lambda text, _: _list_items(text, r"\d[.)]") == 3,
    ),
}


def instruction() -> Scorer:
    """Whether a reply to general_instructions follows its instruction. An empty reply follows none."""

    def score(answer: Answer) -> Score:
        name, text = answer.item.data["rule"], answer.text.strip()
        follows = bool(words(text) and RULES[name].holds(text, answer.item.data["word"]))
        return Score({"accuracy": follows}, f'{"follows" if follows else "breaks"} the instruction "{name}"')

    return Scorer.each(score, "accuracy")
