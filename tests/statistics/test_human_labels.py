"""Scores and verdicts corrected by a few human labels. `pytest -s` prints the figures."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

import harness
from harness.comparison import Scored, calibrate, compare_items
from harness.statistics import rate
from harness.statistics.paired import corrected_test
from harness.statistics.prediction_powered import corrected_mean
from harness.statistics.sample import sample_of

TRIALS = int(os.environ.get("TRIALS", 400))
LEAST_COVERED = stats.binom.ppf(0.01, TRIALS, 0.95) / TRIALS
RATE = harness.Metric("m")


def labels_at(places, human):
    return {f"{at:04}": float(human[at]) for at in places}


@pytest.mark.parametrize("count", [20, 100])
def test_on_llmeval2_corrected_intervals_cover_the_human_figure_and_are_narrower(public_data, scored, count):
    lines = (public_data / "grading" / "llmeval2_zh.jsonl").read_text(encoding="utf-8").split("\n")
    human, graded = np.array(
        [[row["correct"], row["gpt4_correct"]] for row in map(json.loads, filter(None, lines))], float
    ).T
    sample, random = sample_of(RATE, scored(graded)), np.random.default_rng(0)
    found = []
    for _ in range(TRIALS):
        places = random.choice(len(human), count, replace=False)
        corrected, alone = (
            corrected_mean(sample, labels_at(places, human)).estimate(),
            rate(human[places].sum(), count),
        )
        found.append(
            (
                corrected.low <= human.mean() <= corrected.high,
                corrected.high - corrected.low,
                alone.high - alone.low,
            )
        )
    covered, width, width_alone = np.mean(found, axis=0)
    narrower = np.mean([each[1] < each[2] for each in found])
    print(f"\n{count} labels: people {human.mean():.1%}, grader {graded.mean():.1%}; covered {covered:.1%}")
    print(f"width {width:.1%} against {width_alone:.1%}; narrower in {narrower:.1%}")
    assert covered >= LEAST_COVERED
    assert width < 0.95 * width_alone


@pytest.mark.parametrize(("count", "errors"), [(20, 0.05), (100, 0.1), (100, 0.5)])
def test_a_grader_that_favours_one_of_two_equal_models_seldom_decides(scored, count, errors):
    random, n = np.random.default_rng(0), 600
    template = sample_of(RATE, scored(np.zeros(n)))
    found = []
    for _ in range(TRIALS):
        ease = random.beta(0.5, 0.5, n)
        sides = []
        for lenience in (0, 0.3):
            human = random.random(n) < ease
            graded = (human ^ (random.random(n) < errors)) | (random.random(n) < lenience)
            rows = np.c_[graded, np.ones(n)]
            sides += [(replace(template, rows=rows), labels_at(range(count), human))]
        (a, labels_a), (b, labels_b) = sides
        own = corrected_mean(b, labels_b).estimate()
        found.append((corrected_test(a, b, labels_a, labels_b).p >= 0.05, own.low <= 0.5 <= own.high))
    unclear, covered = np.mean(found, axis=0)
    print(f"\n{count} labels, {errors:.0%} errors: false verdicts {1 - unclear:.1%}, covered {covered:.1%}")
    assert min(unclear, covered) >= LEAST_COVERED


def test_labels_on_both_runs_overturn_a_lenient_graders_verdict(scored):
    truth_a, truth_b = np.arange(400) % 10 < 7, np.arange(400) % 10 < 3
    a, b = scored(truth_a * 1), scored((np.arange(400) % 10 < 9) * 1)
    labels_a, labels_b = labels_at(range(100), truth_a), labels_at(range(100), truth_b)
    one_sided = compare_items(RATE, Scored(a), Scored(b, labels=labels_b))
    assert (one_sided.verdict, "harness rate" in one_sided.notes[0]) == ("better", True)
    found = compare_items(RATE, Scored(a, labels=labels_a), Scored(b, labels=labels_b))
    assert (found.test, found.verdict) == ("prediction_powered", "worse")
    assert found.low < found.difference == pytest.approx(-0.4) and found.high < 0
    assert "70.0% and 90.0%" in found.notes[0]


def test_imported_labels_give_the_graders_agreement_and_a_corrected_score(cli, tmp_path):
    graded, human = np.arange(200) % 4 > 0, np.arange(200) % 4 > 1
    rows = [
        {"id": at, "question": f"When was war {at}?", "expected": "1900", "output": "1900" if right else "no"}
        for at, right in enumerate(graded)
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    [run] = harness.evaluate("short_qa", "answers:rows.jsonl", data="rows.jsonl")
    assert calibrate(run) is None
    (tmp_path / "labels.csv").write_text(
        "id,correct\n" + "".join(f"{at},{int(human[at])}\n" for at in range(40))
    )
    assert cli("rate", run.id, "--import", "labels.csv").status == 0
    found = calibrate(run)
    assert (found.labels, found.agreement.value, found.graded.value) == (40, 0.75, 0.75)
    assert found.kappa == pytest.approx(cohen_kappa_score(graded[:40], human[:40]))
    assert found.labels_only.low < found.corrected.low < found.corrected.value == pytest.approx(0.5)
