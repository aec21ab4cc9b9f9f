"""The lengths of sentences and words, and the marks between them, set against a reference corpus."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.scoring import Report
from harness.text import whole_words

Counts = Mapping[str, Sequence[float]]

_LONGEST = {"sentence_length": (5, 10, 15, 20, 25, 30, 40, 50), "word_length": tuple(range(1, 12))}
_MARKS = {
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
FEATURES = (*_LONGEST, "punctuation")
# Cochran's rule for a chi-square test.
_LEAST_EXPECTED = 5


def distributions(sentences: Iterable[str]) -> dict[str, list[int]]:
    """For each feature, a count in each of its bins."""
    counts = {feature: [0] * len(_bins(feature)) for feature in FEATURES}
    for sentence in sentences:
        plain = unicodedata.normalize("NFKC", sentence)
        if words := whole_words(plain):
            counts["sentence_length"][bisect_left(_LONGEST["sentence_length"], len(words))] += 1
        for word in words:
            counts["word_length"][bisect_left(_LONGEST["word_length"], len(word))] += 1
        for number, marks in enumerate(_MARKS.values()):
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


def tables(answers: Counts, reference: Counts) -> list[Report]:
    """Each feature's two distributions, and a test of whether they are one."""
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
        for feature in FEATURES
    ]
    tests = [[feature, *_chi_square(answers[feature], reference[feature])] for feature in FEATURES]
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
    if feature not in _LONGEST:
        return list(_MARKS)
    longest = _LONGEST[feature]
    spans = zip((0, *longest), longest, strict=False)
    return [
        *(f"{low + 1}-{high}" if high > low + 1 else str(high) for low, high in spans),
        f"{longest[-1] + 1}+",
    ]
