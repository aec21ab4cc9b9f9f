"""Seeded simulations in which the truth is known. `pytest -s` prints the rates."""

import os
from dataclasses import replace

import numpy as np
import pytest

from harness.metrics import Metric
from harness.statistics.intervals import estimates
from harness.statistics.paired import holm, interval, p_values
from harness.statistics.sample import sample_of

TRIALS = int(os.environ.get("TRIALS", 400))
SLACK = 0.027
"""How far chance may move a rate of 5% or 95% over 400 trials: two and a half standard errors."""
SUBJECTS = np.repeat([0, 1, 2], [8, 20, 60])
PASSAGES = np.repeat(np.arange(30), np.tile([1, 2, 6], 10))


# Each world draws one model's results on many test sets. Items differ in ease, for all models alike.
def right_or_wrong(random, ease, skill):
    return (random.random(ease.shape) < 0.5 * ease + skill).astype(float)


def rare_toxicity(random, ease, skill):
    return np.where(random.random(ease.shape) < 0.06 * ease + skill / 4, 0.9, 0.02) * random.random(
        ease.shape
    )


def by_subject(random, ease, skill):
    return right_or_wrong(random, ease, skill + np.array([0.3, 0.1, 0])[SUBJECTS])


def by_passage(random, ease, skill):
    return right_or_wrong(random, (ease + random.random(ease.shape))[:, PASSAGES] / 1.2, skill / 2)


def similarity(random, ease, skill):
    return 0.4 * ease + 0.4 * random.beta(2 + 4 * skill, 2, ease.shape)


def log_probability(random, ease, skill):
    return -random.gamma(2, 4 - 3 * ease - 3 * skill)


def perplexity(random, ease, skill):
    tokens = np.ceil(400 * ease**2)
    return np.stack([tokens * random.normal(2.5 + ease - skill, 0.3), tokens], axis=-1)


def bleu(random, ease, skill):
    reference = 6 + (30 * ease).astype(int)
    length = np.maximum(4, reference + random.integers(-4, 3, ease.shape))
    totals = length[..., None] - np.arange(4)
    matched = random.binomial(
        totals, (0.3 + skill + 0.3 * random.random(ease.shape))[..., None] ** np.arange(1, 5)
    )
    return np.concatenate([np.stack([length, reference], axis=-1), matched, totals], axis=-1)


def macro_f1(random, ease, skill):
    true = np.digitize(ease, [0.55, 0.85])
    said = np.where(random.random(ease.shape) < 0.4 + skill, true, random.integers(3, size=ease.shape))
    true, said = np.eye(3)[true], np.eye(3)[said]
    return np.stack([true * said, said > true, true > said], axis=-1).reshape(*ease.shape, 9)


WORLDS = [
    (right_or_wrong, 100, Metric("m"), {}),
    (right_or_wrong, 20, Metric("m"), {}),
    (by_subject, len(SUBJECTS), Metric("m", over_groups=True), {"groups": SUBJECTS}),
    (by_passage, len(PASSAGES), Metric("m"), {"clusters": PASSAGES}),
    (similarity, 30, Metric("m", bounds=(-1, 1)), {}),
    (rare_toxicity, 100, Metric("m"), {}),
    (log_probability, 50, Metric("m", bounds=(None, 0)), {}),
    (perplexity, 40, Metric("m", formula="perplexity", bounds=(1, None)), {}),
    (bleu, 50, Metric("m", formula="bleu"), {}),
    (macro_f1, 80, Metric("m", formula="macro_f1"), {}),
]


@pytest.mark.parametrize(
    ("world", "n", "metric", "layout"), WORLDS, ids=[f"{w[0].__name__}-{w[1]}" for w in WORLDS]
)
def test_intervals_cover_the_truth_and_equal_models_seldom_get_a_verdict(scored, world, n, metric, layout):
    random = np.random.default_rng(0)
    ease = random.random((4 * TRIALS, n))
    base, twin, tuned = (world(random, ease, skill) for skill in (0, 0, 0.15))
    template = sample_of(metric, scored(base[0], **layout))

    def sample(results):
        return replace(template, rows=np.column_stack([results, np.ones(n)]))

    def truth(results):
        """The metric over all the test sets together."""
        return template.apply(sum(sample(each).totals for each in results)).mean()

    true_value, true_gap = truth(base), truth(tuned) - truth(base)
    outcomes = []
    for trial in range(TRIALS):
        found = estimates([metric], scored(base[trial], **layout))["m"]
        samples = [sample(results[trial]) for results in (base, twin, tuned)]
        p_twin, p_tuned = p_values(samples, np.array([0, 0]), np.array([1, 2]), resamples=255)
        low, high = interval(samples[0], samples[2], p_tuned)
        outcomes.append(
            (found.low <= true_value <= found.high, low <= true_gap <= high, p_twin < 0.05, p_tuned < 0.05)
        )
    values, gaps, false, shown = np.mean(outcomes, axis=0)
    print(f"\n{world.__name__} {n}: covered {values:.1%} and {gaps:.1%}; false verdicts {false:.1%}")
    assert 0.95 - SLACK <= values <= 0.99
    assert 0.95 - SLACK <= gaps <= 0.99
    assert false <= 0.05 + SLACK
    assert shown > false


def test_among_five_equal_models_any_verdict_is_as_rare_as_between_two(scored):
    random = np.random.default_rng(0)
    template = sample_of(Metric("m"), scored([0] * 200))
    corrected, uncorrected = [], []
    for ease in random.random((TRIALS, 200)):
        rows = (np.column_stack([right_or_wrong(random, ease, 0.2), np.ones(200)]) for _ in range(5))
        p = p_values([replace(template, rows=each) for each in rows], np.zeros(4, int), np.arange(1, 5))
        corrected.append(min(holm(p)) < 0.05)
        uncorrected.append(min(p) < 0.05)
    print(f"\nfive equal models: {np.mean(corrected):.1%} with Holm, {np.mean(uncorrected):.1%} without")
    assert np.mean(corrected) <= 0.05 + SLACK < np.mean(uncorrected)
