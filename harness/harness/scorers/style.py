"""The style scorer: readability, and stylometry against a reference corpus."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from harness.documents import read_documents
from harness.files import fingerprint
from harness.metrics import Metric
from harness.scorers.readability import count_ideas, grade, reading_time
from harness.scoring import Answer, Report, Score, Scorer
from harness.tables import Table
from harness.text import is_chinese, sentences, whole_words

_Histograms = Mapping[str, Sequence[float]]

_BIN_EDGES = {"sentence_length": (5, 10, 15, 20, 25, 30, 40, 50), "word_length": tuple(range(1, 12))}
_PUNCTUATION = {
    "comma": ",、",
    "full stop": ".。",
    "question mark": "?",
    "exclamation mark": "!",
    "semicolon": ";",
    "colon": ":",
    "dash or hyphen": "-–—",
    "quotation mark": '"“”「」',
    "apostrophe": "'‘’",
    "bracket": "()[]《》",
}
_FEATURES = (*_BIN_EDGES, "punctuation")
# Cochran's rule for a chi-square test.
_LEAST_EXPECTED = 5

_BASIC_METRICS = (
    Metric("grade", "neither", bounds=(None, None)),
    Metric("reading_time", "neither", bounds=(0.0, None)),
    Metric("sentence_length", "neither", "ratio", bounds=(0.0, None)),
    Metric("word_length", "neither", "ratio", bounds=(0.0, None)),
)
_CORPUS_METRICS = (
    *(Metric(f"{feature}_distance", "lower", "jensen_shannon", percent=False) for feature in _FEATURES),
    Metric("idea_density", "neither", "ratio", bounds=(0.0, None)),
)


def style(reference: Path | None = None, encoding: str | None = None) -> Scorer:
    """Reading grade level, reading time, and sentence and word lengths.

    Args:
        reference: A corpus to compare the answers' style with: a table, a text file or a folder.
        encoding: The corpus's encoding, if it is not Unicode.
    """
    if reference is None:
        return Scorer.each(
            lambda answer: _basic_score(answer, sentences(answer.text)),
            *_BASIC_METRICS,
            identity={"reference": None},
        )
    texts = sorted(
        document.text for document in read_documents(Table(reference, encoding=encoding, mapping_flag=None))
    )

    @cache
    def corpus() -> tuple[dict[str, list[int]], tuple[int, int]]:
        split = [sentence for text in texts for sentence in sentences(text)]
        return _histograms(split), count_ideas(each for each in split if not is_chinese(each))

    def score(answer: Answer) -> Score:
        split = sentences(answer.text)
        basic, counts = _basic_score(answer, split), _histograms(split)
        # A formula sees nothing but sums of items' statistics, so each carries the reference's.
        stats = {f"{name}_distance": [*counts[name], *corpus()[0][name]] for name in _FEATURES}
        if not is_chinese(answer.text):
            stats["idea_density"] = list(count_ideas(split))
        return Score(basic.values, stats={**basic.stats, **stats})

    def reports(answers: Sequence[Answer], scores: Sequence[Score]) -> list[Report]:
        theirs, their_ideas = corpus()
        ours = {name: _summed(scores, f"{name}_distance")[: len(theirs[name])] for name in _FEATURES}
        ideas = {"answers": _summed(scores, "idea_density") or (0, 0), "reference": their_ideas}
        rows = [[name, count, size, count / size] for name, (count, size) in ideas.items() if size]
        density = Report("Idea density", ["text", "propositions", "words", "density"], rows)  # type: ignore[arg-type]
        return (
            [*_distribution_reports(ours, theirs), density] if rows else _distribution_reports(ours, theirs)
        )

    identity = {"reference": fingerprint(texts)}
    return Scorer.each(score, *_BASIC_METRICS, *_CORPUS_METRICS, identity=identity, reports=reports)


def _basic_score(answer: Answer, split: Sequence[str]) -> Score:
    """The grade's formulas mean nothing in Chinese, so there it is left out."""
    text, words = answer.text, whole_words(answer.text)
    # A reply with no words is in the language of its question.
    chinese = is_chinese(text if words else answer.item.prompt.question)
    return Score(
        {"reading_time": reading_time(text)} | ({} if chinese else {"grade": grade(text)}),
        stats={
            "sentence_length": (len(words), sum(bool(whole_words(each)) for each in split)),
            "word_length": (sum(map(len, words)), len(words)),
        },
    )


def _summed(scores: Sequence[Score], name: str) -> list[int]:
    rows = [score.stats[name] for score in scores if name in score.stats]
    return [int(sum(column)) for column in zip(*rows, strict=True)]


def _histograms(sentences: Iterable[str]) -> dict[str, list[int]]:
    """For each feature, a count in each of its bins."""
    counts = {feature: [0] * len(_bins(feature)) for feature in _FEATURES}
    for sentence in sentences:
        plain = unicodedata.normalize("NFKC", sentence)
        if words := whole_words(plain):
            counts["sentence_length"][bisect_left(_BIN_EDGES["sentence_length"], len(words))] += 1
        for word in words:
            counts["word_length"][bisect_left(_BIN_EDGES["word_length"], len(word))] += 1
        for number, marks in enumerate(_PUNCTUATION.values()):
            counts["punctuation"][number] += sum(map(plain.count, marks))
    return counts


def jensen_shannon(sums: Any, n: Any) -> Any:
    """From [*counts, *the reference's counts]: the Jensen-Shannon distance, from 0 to 1."""
    import numpy as np

    pair = sums.reshape(len(sums), 2, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = pair / pair.sum(axis=2, keepdims=True)
        bits = np.where(shares == 0, 0, shares * np.log2(shares / shares.mean(axis=1, keepdims=True)))
    return np.sqrt(np.maximum(bits.sum(axis=(1, 2)) / 2, 0))


def _distribution_reports(answers: _Histograms, reference: _Histograms) -> list[Report]:
    """Each feature's two distributions, and a chi-square test of their difference."""
    reports = [
        Report(
            f"Distribution of {feature.replace('_', ' ')}",
            [feature.replace("_", " "), "answers", "share", "reference", "reference share"],
            [
                [
                    name,
                    int(ours),
                    _share(ours, answers[feature]),
                    int(theirs),
                    _share(theirs, reference[feature]),
                ]
                for name, ours, theirs in zip(
                    _bins(feature), answers[feature], reference[feature], strict=True
                )
            ],
        )
        for feature in _FEATURES
    ]
    tests = [[feature, *_chi_square(answers[feature], reference[feature])] for feature in _FEATURES]
    columns = ["feature", "chi-square", "degrees of freedom", "p"]
    return [*reports, Report("Chi-square tests against the reference corpus", columns, tests)]


def _chi_square(ours: Sequence[float], theirs: Sequence[float]) -> list[Any]:
    """The rarest bins are pooled until each expects five. With too little text there is no test."""
    import numpy as np
    from scipy.stats import chi2_contingency

    smaller = min(sum(ours), sum(theirs)) / (sum(ours) + sum(theirs) or 1)
    bins = sorted(np.array([ours, theirs]).T, key=sum, reverse=True)
    while len(bins) > 1 and smaller * bins[-1].sum() < _LEAST_EXPECTED:
        bins = sorted([*bins[:-2], bins[-2] + bins[-1]], key=sum, reverse=True)
    if len(bins) < 2:
        return [None] * 3
    test = chi2_contingency(bins, correction=False)
    return [float(test.statistic), int(test.dof), float(test.pvalue)]


def _share(count: float, counts: Sequence[float]) -> float:
    return count / (sum(counts) or 1)


def _bins(feature: str) -> list[str]:
    if feature not in _BIN_EDGES:
        return list(_PUNCTUATION)
    longest = _BIN_EDGES[feature]
    spans = zip((0, *longest), longest, strict=False)
    return [
        *(f"{low + 1}-{high}" if high > low + 1 else str(high) for low, high in spans),
        f"{longest[-1] + 1}+",
    ]
