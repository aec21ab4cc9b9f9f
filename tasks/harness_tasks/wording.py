"""What the general tasks say around a question, in the language of the data."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.text import is_chinese


@dataclass(frozen=True)
class Wording:
    question_cues: tuple[str, str]
    text_cues: tuple[str, str]
    passage_cue: str
    briefly: str
    or_unanswerable: str
    pick_letter: str
    pick_letters: str
    pick_label: str
    extract_fields: str
    extract_text: str
    something: str
    comma: str


ENGLISH = Wording(
    question_cues=("Question: ", "\nAnswer:"),
    text_cues=("Text: ", "\nAnswer:"),
    passage_cue="Passage: ",
    briefly="Answer in as few words as you can.",
    or_unanswerable=' If the passage does not give the answer, reply "unanswerable".',
    pick_letter="Answer with the letter of the right choice.",
    pick_letters="One or more choices are right. Answer with the letters of all the right ones.",
    pick_label="Classify the text. Answer with exactly one of these labels: {}.",
    extract_fields="Extract these fields from the text: {}. Answer with one JSON object that gives "
    "each field a list of the words as they stand in the text, or an empty list.",
    extract_text="Extract the {} from the text. Answer with that alone.",
    something="information asked for",
    comma=", ",
)
CHINESE = Wording(
    question_cues=("问题：", "\n答案："),
    text_cues=("文本：", "\n答案："),
    passage_cue="材料：",
    briefly="请用尽量少的字回答。",
    or_unanswerable="如果材料中没有答案，请回答“无法回答”。",
    pick_letter="请直接给出正确选项的字母。",
    pick_letters="正确选项有一个或多个，请直接给出所有正确选项的字母。",
    pick_label="请对文本进行分类，只回答下列标签中的一个：{}。",
    extract_fields="请从文本中抽取以下字段：{}。只回答一个JSON对象，每个字段的值是原文片段的列表，没有则为空列表。",
    extract_text="请从文本中抽取{}，只回答抽取结果。",
    something="所需的信息",
    comma="、",
)


def wording_for(texts: Iterable[str]) -> Wording:
    """One wording for a whole table, so that its prompts share their start."""
    chinese = [is_chinese(text[:200]) for text in texts]
    return CHINESE if 2 * sum(chinese) > len(chinese) else ENGLISH


def next_turn(*cues: str) -> tuple[str, ...]:
    """The stops for a model with no chat template, which would go on to write a question of its own."""
    stops = tuple("\n" + cue.strip() for cue in cues)
    # Base models often shorten the cue.
    return (*stops, "\nQ:") if "\nQuestion:" in stops else stops
