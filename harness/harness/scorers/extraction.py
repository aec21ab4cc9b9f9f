"""How much of what was to be extracted a reply holds, and how much else."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from harness.metrics import Metric
from harness.requests import Failure
from harness.scorers.fields import Fields, comparable, read_fields, read_json
from harness.scorers.overlap import OVERLAP_METRICS, bleu_for, overlap_score
from harness.scorers.references import references
from harness.scoring import Answer, Ask, Score, Scorer
from harness.tables import leaves

_METRICS = (
    *OVERLAP_METRICS,
    Metric("exact_match"),
    Metric("field_f1", formula="f1"),
    Metric("field_precision", formula="ratio"),
    Metric("field_recall", formula="ratio"),
)
_NOTHING = {"", "none", "null", "n/a", "-", "无", "没有", "暂无", "未提及"}
_Pairs = dict[tuple[str, str], str]


def extraction() -> Scorer:
    """BLEU and ROUGE of the extracted values, and for fields their precision, recall and F1."""

    def score_all(answers: Sequence[Answer], ask: Ask) -> Iterable[Score | Failure]:
        bleu = bleu_for(text for each in answers for text in leaves(each.item.fields) or each.item.expected)

        def score(answer: Answer) -> Score:
            wanted = answer.item.fields
            return _free_text(answer, bleu) if wanted is None else _fields(answer.text, wanted, bleu)

        return Scorer.each(score).score(answers, ask)

    return Scorer(_METRICS, score_all, needs_expected=True)


def _free_text(answer: Answer, bleu: Any) -> Score:
    """A reply that wraps its answer in JSON is read for the values."""
    text, expected = answer.text, references(answer)
    wrapped = text.lstrip().startswith(("{", "[", "```")) and text.rstrip().endswith(("}", "]", "```"))
    if wrapped and not any(mark in each for each in expected for mark in "{["):
        try:
            text = " ".join(leaves(read_json(text))) or text
        except RecursionError:
            text = answer.text
    score = overlap_score(text, expected, bleu)
    exact = bool(text.strip()) and comparable(text) in map(comparable, expected)
    return replace(score, values={**score.values, "exact_match": exact})


def _fields(reply: str, fields: Fields, bleu: Any) -> Score:
    read = read_fields(reply, list(fields))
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
    return {(name, comparable(text)): text for name, texts in fields.items() for text in texts}
