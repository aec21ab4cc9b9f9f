"""Has a model turn a fact into a question and the start of its answer, and checks what it wrote."""

import re

from harness import Decoding, Generate, Output, Prompt, Shot
from harness.matching import lexicon
from harness.text import is_chinese, words
from harness_plugins.curation.cloze.facts import Fact, gives_away

_INSTRUCTION = (
    "Turn the sentence into a quiz item, in the sentence's language. Write two lines. The first is a "
    "question that can be understood alone and whose only answer is the key. The second answers it in a full "
    "sentence whose last words are the key. Use the key nowhere else, and add no facts."
)
_ENGLISH_SHOTS = (
    Shot(
        "Sentence: In 1869 the Suez Canal opened after ten years of digging.\nKey: 1869",
        "Question: In which year did the Suez Canal open?\nAnswer: The Suez Canal opened in the year 1869.",
    ),
    Shot(
        "Topic: Polar travel\nSentence: Roald Amundsen led the first party to the South Pole.\n"
        "Key: Roald Amundsen",
        "Question: Who led the first party to the South Pole?\n"
        "Answer: The first party to the South Pole was led by Roald Amundsen.",
    ),
)
_CHINESE_SHOTS = (
    Shot(
        "Sentence: 1909年，京张铁路全线通车。\nKey: 1909年",
        "Question: 京张铁路在哪一年全线通车？\nAnswer: 京张铁路全线通车的年份是1909年。",
    ),
    Shot(
        "Sentence: 李时珍用二十七年编成了本草纲目。\nKey: 李时珍",
        "Question: 本草纲目是谁编成的？\nAnswer: 编成本草纲目的人是李时珍。",
    ),
)
_DECODING = Decoding(max_tokens=512, stop=("\nSentence:", "\nTopic:"))
_REPLY = re.compile(r"(?:Question|问题) ?[:：] *(.+)\s+(?:Answer|答案|回答) ?[:：] *(.+)", re.IGNORECASE)


class UnusableReplyError(Exception):
    """The message is the reason under which the reply is counted."""


def rephrase_request(fact: Fact, topic: str) -> Generate:
    fields = {"Topic": topic, "Sentence": fact.sentence, "Key": fact.answer}
    text = "\n".join(f"{name}: {value}" for name, value in fields.items() if value)
    shots = _CHINESE_SHOTS if is_chinese(fact.sentence) else _ENGLISH_SHOTS
    return Generate(fact.answer, Prompt(text, "", _INSTRUCTION, shots=shots, cues=("", "\nItem:")), _DECODING)


def rephrased(fact: Fact, topic: str, output: Output) -> tuple[str, str]:
    """The question and the answer's start. The answer itself is always the source's."""
    reply, answer = _REPLY.search(output.text.replace("**", "")), fact.answer
    if not reply or output.finish == "refusal":
        raise UnusableReplyError("unreadable reply")
    ending = re.fullmatch(rf"(.*?)(?<![A-Za-z0-9]){re.escape(answer)}\W*", reply[2], re.IGNORECASE)
    if not ending:
        raise UnusableReplyError("no sentence that ends with the answer")
    question, start = reply[1].strip(), ending[1].rstrip(' "“')
    # A model may answer with the key alone.
    start = start or ("答案是" if is_chinese(question) else "The answer is")
    if gives_away(f"{question} {start}", answer):
        raise UnusableReplyError("gives the answer away")
    said = set(words(f"{question} {start}")) - lexicon.FUNCTION_WORDS
    if not said or 2 * len(said.intersection(words(f"{topic} {fact.sentence}"))) < len(said):
        raise UnusableReplyError("strays from the source")
    return question, start
