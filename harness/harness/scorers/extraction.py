"""How much of what was to be extracted a reply holds, and how much else."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from harness.matching import RULES_VERSION, final_answer
from harness.metrics import Metric
from harness.requests import Failure
from harness.scorers.bleu_rouge import OVERLAP_METRICS, bleu_for, overlap_score
from harness.scorers.references import references
from harness.scoring import Answer, Ask, Score, Scorer
from harness.tables.cells import SpeltNumber, leaves
from harness.text import normalized

Fields = dict[str, list[str]]

_METRICS = (
    *OVERLAP_METRICS,
    Metric("exact_match"),
    Metric("field_f1", formula="f1"),
    Metric("field_precision", formula="ratio"),
    Metric("field_recall", formula="ratio"),
)
_NOTHING = {"", "none", "null", "n/a", "-", "无", "没有", "暂无", "未提及"}
_Pairs = dict[tuple[str, str], str]
# Repairing JSON takes more than linear time, and what is this long and still broken is a model's loop.
_LONGEST_REPAIRED, _MOST_VALUES = 4000, 50
_LOOP = re.compile(r"""(?=[{["'])(.{1,40}?)\1{8,}""", re.DOTALL)
_DECODER = json.JSONDecoder(parse_float=SpeltNumber, strict=False)
_JSON_START = re.compile(r"""\[\s*[{"']|\{\s*(?:["'}]|[^\s:{},]+\s*:)""")
_ANOTHER_OBJECT = re.compile(r"[\s,]*(?=\{)")
_NEXT_TEXT = re.compile(r"\n(?:Text|文本)[:：]")
_WIDE_MARKS = str.maketrans("｛｝［］“”", '{}[]""')
_WIDE_SEPARATOR = re.compile(r"(?<=[\"'\]}])\s?([：，])")
_LINE = re.compile(r"(?m)(?:^|[;；])[ \t]*+(?:[-*•]|\d+[.)、])?([^:：;；\n]{1,60}+)[:：]([^\n;；]*+)")
_TABLE_ROW = re.compile(r"(?m)^ *\|(?![ :]*-{3})(.+)\| *$")
# A comma parts values, but not a name from its legal form or a day from its year.
_LISTED = re.compile(r"([、，]|, (?!(?:Inc|Ltd|LLC|LLP|Corp|Co|Jr|Sr)\b)(?!(?<=\d, )(?<!\d{3}, )\d{4}\b))")
_EDGE = "\"'`*“”‘’《》「」<>.,;:!?。、"


def extraction() -> Scorer:
    """Precision, recall and F1 of extracted fields, and BLEU and ROUGE of their values."""

    def score_all(answers: Sequence[Answer], ask: Ask) -> Iterable[Score | Failure]:
        bleu = bleu_for(text for each in answers for text in leaves(each.item.fields) or each.item.expected)

        def score(answer: Answer) -> Score:
            wanted = answer.item.fields
            return _free_text(answer, bleu) if wanted is None else _fields(answer.text, wanted, bleu)

        return Scorer.each(score).score(answers, ask)

    return Scorer(_METRICS, score_all, needs_expected=True, identity={"rules": RULES_VERSION})


def _free_text(answer: Answer, bleu: Any) -> Score:
    """The final answer counts, and one that is wrapped in JSON is read for its values."""
    text, expected = answer.text, references(answer)
    if all(final_answer(each) == each.strip() for each in expected):
        text = final_answer(text)
    wrapped = text.lstrip().startswith(("{", "[", "```")) and text.rstrip().endswith(("}", "]", "```"))
    if wrapped and not any(mark in each for each in expected for mark in "{["):
        with suppress(RecursionError):
            text = " ".join(leaves(list(_json_values(text)))) or text
    score = overlap_score(text, expected, bleu)
    exact = bool(text.strip()) and _comparable(text) in map(_comparable, expected)
    return replace(score, values={**score.values, "exact_match": exact})


def _fields(reply: str, fields: Fields, bleu: Any) -> Score:
    read = read_fields(reply, list(fields), leaves(fields))
    wanted = _pairs(fields)
    given = {
        pair: text for pair, text in _pairs(read or {}).items() if pair in wanted or pair[1] not in _NOTHING
    }
    wanted = {pair: text for pair, text in wanted.items() if pair in given or pair[1] not in _NOTHING}
    missed, added = (
        [pair for pair in wanted if pair not in given],
        [pair for pair in given if pair not in wanted],
    )
    hits, exact = len(wanted) - len(missed), read is not None and not missed and not added
    # Names, brackets and the order of a list are no part of what was extracted, so they earn nothing.
    ranks = {name: number for number, name in enumerate(fields)}
    in_order = [pair for pair in wanted if pair in given] + added
    in_order.sort(key=lambda pair: ranks.get(pair[0], len(ranks)))
    score = overlap_score(" ".join(given[pair] for pair in in_order), [" ".join(wanted.values())], bleu)
    values = dict.fromkeys(score.values, 1.0) if exact and not wanted else score.values
    f1 = 2 * hits / (len(given) + len(wanted)) if hits else float(exact)
    faults = [
        f"{verb} " + ", ".join(f'{pair[0]} "{texts[pair][:40]}"' for pair in pairs[:5])
        for verb, pairs, texts in (("misses", missed, wanted), ("adds", added, given))
        if pairs
    ]
    return Score(
        {**values, "exact_match": exact, "field_f1": f1},
        "holds no fields that can be read" if read is None else "; ".join(faults) or "has every field right",
        no_answer=read is None,
        stats={
            **score.stats,
            "field_f1": (hits, len(added), len(missed)),
            "field_precision": (hits, len(given)),
            "field_recall": (hits, len(wanted)),
        },
        details={"fields": read},
    )


def _pairs(fields: Fields) -> _Pairs:
    return {(name, _comparable(text)): text for name, texts in fields.items() for text in texts}


def _comparable(text: str) -> str:
    """A name or value without case, width, spaces, and the quotes or stops around it."""
    return re.sub(r"^\.(?=\d)", "0.", normalized(text).replace(" ", "")).strip(_EDGE)


def _name(text: str) -> str:
    return _comparable(text).replace("_", "").replace("-", "")


def read_fields(reply: str, names: Sequence[str], expected: Sequence[str] = ()) -> Fields | None:
    """The values under each of the names, from JSON, a table or a line for each. None if there are none.

    The final answer counts, and of several objects the last that is filled in. An `expected` value that
    holds a comma is not split at it.
    """
    known, whole = {_name(name): name for name in names}, set(map(_comparable, expected))
    # A base model may go on to a text of its own, and a chat model may first repeat the one it was given.
    for text in (
        part for each in dict.fromkeys((final_answer(reply), reply)) for part in _NEXT_TEXT.split(each)
    ):
        readings = []
        for value in _json_values(text):
            with suppress(RecursionError):
                if (pairs := list(_json_pairs(value, known))) or value == {}:
                    readings.append(pairs)
        if not readings and (lines := [(known[x], y) for x, y in _written_pairs(text) if x in known]):
            readings = [[(name, _split(values, whole)) for name, values in lines]]
        if readings:
            found: Fields = {}
            for name, values in next((x for x in reversed(readings) if any(y for _, y in x)), readings[-1]):
                found[name] = list(dict.fromkeys((*found.get(name, ()), *values)))
            return found
    return None


def _json_values(text: str) -> Iterator[Any]:
    """Each object or list in a text, repaired if it is broken. Adjacent objects are one list."""
    if '"' not in text and "'" not in text:
        text = text.translate(_WIDE_MARKS)
    end, repairs = 0, 0
    for _ in range(_MOST_VALUES):
        if not (found := _JSON_START.search(text, end)) or repairs > 2:
            return
        try:
            value, end = _DECODER.raw_decode(text, found.start())
            values = [value]
            while another := _ANOTHER_OBJECT.match(text, end):
                value, end = _DECODER.raw_decode(text, another.end())
                values.append(value)
            yield values if values[1:] else value
        except (ValueError, RecursionError):
            from json_repair import repair_json

            # A broken value ends with its code block, or where a line of prose follows it.
            broken = re.split(r"```|(?<=[}\]])\s*\n\s*(?=[^\W\d])", text[found.start() :], maxsplit=1)[0]
            end, repairs = found.start() + len(broken), repairs + 1
            broken = _LOOP.sub(r"\1", broken[:_LONGEST_REPAIRED])
            broken = _WIDE_SEPARATOR.sub(lambda mark: normalized(mark[1]), broken)
            with suppress(Exception):  # Whatever stops the repair, the value can't be read.
                value = repair_json(broken, return_objects=True, skip_json_loads=True)
                yield from [value] if value else []


def _json_pairs(value: Any, known: dict[str, str]) -> Iterator[tuple[str, list[str]]]:
    """Keys that were not asked for, such as "confidence", are left out."""
    if isinstance(value, list):
        for each in value:
            yield from _json_pairs(each, known)
    elif isinstance(value, dict):
        texts = [each for each in value.values() if isinstance(each, str)]
        kinds = [text for text in texts if _name(text) in known]
        if any(_name(name) in known for name in value):
            yield from ((known[_name(x)], _entity_texts(y)) for x, y in value.items() if _name(x) in known)
        elif len(kinds) == 1:  # {"type": "company", "text": "Acme"}
            yield (
                known[_name(kinds[0])],
                _entity_texts({x: y for x, y in value.items() if y in texts and y != kinds[0]}),
            )
        else:
            yield from _json_pairs(list(value.values()), known)


def _entity_texts(value: Any) -> list[str]:
    """An entity's offsets and confidence are no values: {"text": "Acme", "start": 4}."""
    if isinstance(value, list):
        return [text for each in value for text in _entity_texts(each)]
    if isinstance(value, dict):
        return leaves(
            next((value[key] for key in ("text", "value", "span", "entity") if key in value), value)
        )
    return leaves(value)


def _written_pairs(text: str) -> Iterator[tuple[str, str]]:
    """Names and values from lines with a colon, and from a table with a row or a column for each field."""
    rows = [row.split("|") for row in _TABLE_ROW.findall(text)]
    by_column = (pair for row in rows[1:] for pair in zip(rows[0], row, strict=False))
    by_row = ((row[0], row[1]) for row in rows[1:] if len(row) > 1)
    return ((_name(name), values) for name, values in (*_LINE.findall(text), *by_row, *by_column))


def _split(text: str, whole: set[str]) -> list[str]:
    pieces, values = _LISTED.split(text.strip(" *[]")), []
    while pieces:
        # Values and the commas between them alternate.
        count = next((n for n in (7, 5, 3) if _comparable("".join(pieces[:n])) in whole), 1)
        values.append("".join(pieces[:count]))
        del pieces[: count + 1]
    return leaves(values)
