"""The names, dates and numbers in a Chinese sentence that the rest of it determines."""

import re
from collections.abc import Iterator

from harness.matching import lexicon
from harness_plugins.curation.cloze.facts import DEADLINE_IS, AnswerKind, Fact

_DIGIT = f"[0-9{lexicon.CHINESE_DIGITS}]"
_NUMBER = rf"{_DIGIT}+(?:[.,]\d+)*[万亿]?"
_UNITS = "个工作日|个月|周岁|小时|公里|平方|日|天|年|岁|人|名|元|美元|倍|次|吨|米|家|%|％"
_FIGURES: list[tuple[AnswerKind, re.Pattern[str]]] = [
    ("date", re.compile(rf"(?:公元前?)?{_DIGIT}{{3,4}}年{_DIGIT}{{1,2}}月{_DIGIT}{{1,3}}日")),
    (
        "year",
        re.compile(r"(?:公元前?\d{1,4}|(?<!\d)(?:1\d|20)\d\d|[一二][〇零一二三四五六七八九]{3})年(?!代)"),
    ),
    ("number", re.compile(rf"{_DIGIT}+分之{_NUMBER}")),
    ("number", re.compile(rf"(?<![第月之.每上下同])(?<!{_DIGIT})(?!一[^十百千万]){_NUMBER}(?={_UNITS})")),
    ("name", re.compile(r"(?<=《)[^《》]{2,30}(?=》)")),
]
# Talk between people, guesses, and words that point to another sentence.
_NOT_A_LONE_FACT = re.compile(
    r"我(?!国)|你|您|也许|或许|大概|据说|似乎|上述|前述|前款|前[两二三]款|本[条款章节](?!例)|下列|如下|此|这|那"
    rf"|第{_DIGIT}+[条款项]|^[他她它其该（(]|[：:？?！!\[\]|]|http"
)
_INEXACT = re.compile(r"(?:约|近|[至到和与或及、—~-]|例如|比如|如|包括|或者)《?$")
_IN_A_LIST = re.compile(r"》?(?:[、和与或及等—~-]|以及|[至到]\d)|.{1,3}(?:左右|多|余)")
_CLAUSE_END = re.compile("(?=》?[，；。])")
_UNIT_AND_CLAUSE_END = re.compile(f"(?:{_UNITS})?(?:以[上下])?(?=[，；。])")
_SHORTEST_LEAD = 4
# Who acts, from when, the time limit, and the act. A time limit comes before its verb.
_DEADLINE = re.compile(
    rf"([^；]*?)(?:应当|必须|可以)([在自于][^，；]*?)(?<!{_DIGIT})({_NUMBER}(?:{_UNITS})以?内)，?([^，；。]{{4,}})[，；。]"
)
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾萧田董袁潘蒋蔡杜叶程苏魏吕沈姚卢姜崔"
    "钟谭陆汪范廖贾韦邹孟熊秦邱薛雷史陶贺毛顾孔岳诸司欧鲁"
)
# By the tags of people, places and institutions. The tagger also gives them to phrases that name nothing.
_NAME_SHAPES = {
    "nr": re.compile(f"[{_SURNAMES}]..|.*[帝宗祖]"),
    "ns": re.compile("[^之]..?|.{3,}[国省市县区州山河江湖海岛亚斯]"),
    "nt": re.compile("..+(?:[院部局党署学社团军厅府国]|[员大协合]会|银行)"),
}


def chinese_facts(sentence: str, topic: str) -> Iterator[Fact]:
    if not (12 <= len(sentence) <= 120 and sentence.endswith("。")) or _NOT_A_LONE_FACT.search(sentence):
        return
    if topic and (deadline := _DEADLINE.match(sentence)):
        actor, since, period, act = deadline.groups()
        yield Fact(f"{actor}{act}{DEADLINE_IS}{since}", period, "。", "number", True)
    spans: list[tuple[tuple[int, int], AnswerKind]] = []
    figures = [(found.span(), kind) for kind, pattern in _FIGURES for found in pattern.finditer(sentence)]
    for (start, end), kind in [*figures, *_names(sentence)]:
        if all(end <= taken[0] or start >= taken[1] for taken, _ in spans):
            spans.append(((start, end), kind))
    for span, kind in spans:
        # A number that ends its clause is asked for with its unit.
        ending = (_UNIT_AND_CLAUSE_END if kind == "number" else _CLAUSE_END).match(sentence, span[1])
        completes = ending is not None and len(re.split("[，；]", sentence[: span[0]])[-1]) >= _SHORTEST_LEAD
        fact = Fact.at(sentence, (span[0], ending.end()) if ending and completes else span, kind, completes)
        anchored = topic or any(other != span and sort != "number" for other, sort in spans)
        aside = fact.before.count("（") > fact.before.count("）")
        listed = kind == "name" and fact.after.startswith("，") and "、" in fact.after
        if anchored and not (aside or listed or _INEXACT.search(fact.before) or _IN_A_LIST.match(fact.after)):
            yield fact


def _names(sentence: str) -> Iterator[tuple[tuple[int, int], AnswerKind]]:
    """Whole names only: with a noun on either side, one is part of a longer name."""
    import rjieba

    tagged, start = [("", ""), *rjieba.tag(sentence), ("", "")], 0
    for (_, before), (word, tag), (_, after) in zip(tagged, tagged[1:], tagged[2:], strict=False):
        if (shape := _NAME_SHAPES.get(tag[:2])) and shape.fullmatch(word) and "n" not in before + after:
            yield (start, start + len(word)), "name"
        start += len(word)
