"""The anytime-valid test, on simulated and on real pairs. `pytest -s` prints the figures."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from harness import InputError, Item, Metric, Prompt
from harness.comparison import Scored, compare_items, is_settled
from harness.statistics import estimates, plan_rounds, require_sequential
from harness.statistics.formulas import mean
from harness.statistics.paired import sequential_test
from harness.statistics.sample import Sample
from harness.store.records import Stopping

TRIALS = int(os.environ.get("TRIALS", 30))
RATE = Metric("m")


def task(n, clusters=None, groups=None):
    return [
        Item(
            f"{at:04}",
            f"question {at}",
            "x",
            cluster="" if clusters is None else str(clusters[at]),
            group="" if groups is None else str(groups[at]),
        )
        for at in range(n)
    ]


def plain(total, comparisons=1):
    return Stopping(total, comparisons, 1, 1 / total, {"": total})


class Schedule:
    """The looks that `--until-verdict` takes at two models' scores, which are given in its order."""

    def __init__(self, n, size=1, comparisons=1, metric=RATE):
        rounds, self.stopping = plan_rounds(task(n, np.arange(n) // size), comparisons)
        self.ends, self.size, self.metric = np.cumsum([len(each) for each in rounds]), size, metric

    def tests(self, a, b):
        for end in self.ends:
            clusters, ids = np.arange(end) // self.size, tuple(range(end))
            first, second = (
                Sample(self.metric, mean, ids, np.c_[side[:end], np.ones(end)], clusters, 0 * clusters)
                for side in (a, b)
            )
            yield sequential_test(first, second, self.stopping, exhausted=end == len(a))

    def stop(self, a, b, margin=None):
        for test in self.tests(a, b):
            if test.verdict(margin) != "unclear":
                break
        return test


def right_or_wrong(random, ease, gain=0.0):
    """Two models with no gain differ on 29% of the items. The real pairs below differ on 23% to 29%."""
    return (random.random(len(ease)) < 0.9 * ease + gain).astype(float)


def test_p_is_the_inverse_of_the_wealth_averaged_over_the_prior_on_stakes(scored):
    def wealth(stake):
        prior = 0.85 * stats.truncnorm.pdf(stake, 0, 4, scale=0.25) + 0.15
        return prior * (1 + stake) ** 40 * (1 - stake) ** 12

    a, b = [0] * 40 + [1] * 60, [1] * 40 + [0] * 12 + [1] * 48
    found = compare_items(RATE, Scored(scored(a), plain(1000)), Scored(scored(b), plain(1000)))
    assert found.p == pytest.approx(2 / integrate.quad(wealth, 0, 1)[0] / 0.8, rel=0.01)
    assert (found.test, found.verdict, found.n, found.total) == ("sequential", "better", 100, 1000)
    assert "after 100 of 1,000 items" in found.sentence
    fixed = compare_items(RATE, Scored(scored(a)), Scored(scored(b)))
    assert 0 < found.low < fixed.low < fixed.high < found.high


@pytest.mark.parametrize(
    ("name", "size", "models", "graded"),
    [
        ("right or wrong", 1, 1, False),
        ("clusters of 4", 4, 1, False),
        ("graded", 1, 1, True),
        ("4 models", 1, 4, False),
    ],
)
def test_equal_models_seldom_get_a_verdict_at_any_look(name, size, models, graded):
    random, n = np.random.default_rng(0), 2000 if TRIALS > 100 else 300
    schedule = Schedule(n, size, models)

    def draw(ease):
        return random.beta(0.2 + ease, 1.2 - ease) if graded else right_or_wrong(random, ease)

    false = 0
    for _ in range(TRIALS):
        ease = random.beta(0.5, 0.5, n // size)
        base, *others = (np.repeat(draw(ease), size) for _ in range(1 + models))
        false += any(schedule.stop(base, other).verdict() != "unclear" for other in others)
    print(f"\n{name}: a false verdict in {false / TRIALS:.1%} of {TRIALS} trials of {n} items")
    assert false <= stats.binom.ppf(0.95, TRIALS, 0.05)


def test_intervals_at_the_stop_cover_the_true_difference_of_five_points():
    random, schedule = np.random.default_rng(0), Schedule(12_000)
    stops = []
    for _ in range(TRIALS // 3):
        ease = random.beta(0.5, 0.5, 12_000)
        stops.append(schedule.stop(right_or_wrong(random, ease), right_or_wrong(random, ease, 0.05)))
    used = np.median([len(each.a.ids) for each in stops])
    covered = np.mean([each.interval[0] <= 0.05 <= each.interval[1] for each in stops])
    print(f"\n5 points: a median of {used:.0f} items; the interval covers in {covered:.1%}")
    assert {each.verdict() for each in stops} == {"better"}
    assert used < 1600
    assert covered >= 0.9


@pytest.mark.parametrize(("name", "most"), [("mathstral", 300), ("mixtral", 12_032), ("mistral_v02", 12_032)])
def test_real_pairs_seldom_stop_on_the_wrong_side(public_data, name, most):
    lines = (public_data / "paired" / f"{name}.jsonl").read_text().splitlines()
    scores = np.array([[row["a"], row["b"]] for row in map(json.loads, lines)], dtype=float)
    gap = np.diff(scores.mean(axis=0))[0]
    random, schedule = np.random.default_rng(0), Schedule(len(scores))
    stops = [schedule.stop(*random.permutation(scores).T) for _ in range(TRIALS // 10)]
    used = np.percentile([len(each.a.ids) for each in stops], [50, 90])
    verdicts = [each.verdict() for each in stops]
    counts = {word: verdicts.count(word) for word in set(verdicts)}
    print(f"\n{name}, {gap:+.1%}: median {used[0]:.0f} items, 90th percentile {used[1]:.0f}; {counts}")
    assert used[0] <= most
    assert verdicts.count("worse" if gap > 0 else "better") <= 0.025 * len(stops)
    assert gap < 0.02 or verdicts.count("better") >= 0.95 * len(stops)


def test_a_copy_is_shown_equivalent_after_a_few_hundred_items():
    scores = np.arange(12_000) % 2.0
    test = Schedule(12_000).stop(scores, scores, margin=0.02)
    print(f"\na copy, within 2 points: {len(test.a.ids)} items")
    assert test.verdict(0.02) == "equivalent"
    assert len(test.a.ids) < 500


def test_with_a_margin_a_loss_is_settled_only_once_it_exceeds_the_margin(scored):
    a, b = (Scored(scored([0] * lost + [1] * (400 - lost)), plain(9000)) for lost in (0, 16))
    assert compare_items(RATE, a, b).verdict == "worse"
    assert [is_settled(RATE, a, b, margin) for margin in (None, "0.1%", "4%", "20%")] == [
        True,
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(("gained", "verdict"), [(6, "unclear"), (8, "better")])
def test_a_run_that_used_every_item_gets_the_usual_test_at_the_one_percent_level(scored, gained, verdict):
    a, b = scored([0] * 100), scored([1] * gained + [0] * (100 - gained))
    found = compare_items(RATE, Scored(a), Scored(b, plain(100)))
    assert (found.p, found.verdict, found.total) == (pytest.approx(5 * 2 / 2**gained), verdict, 100)
    assert (found.low > 0) == (verdict == "better")


def test_a_mean_over_groups_weighs_each_item_as_in_the_whole_task(scored):
    metric = Metric("m", over_groups=True)
    _, stopping = plan_rounds(task(1100, groups=["small"] * 100 + ["large"] * 1000))
    groups = ["small"] * 30 + ["large"] * 300
    a, b = scored([0] * 30 + [1] * 300, groups), scored([1] * 30 + [0] * 60 + [1] * 240, groups)
    found = compare_items(metric, Scored(a, stopping), Scored(b, stopping))
    assert (found.value_a, found.value_b, found.verdict) == (pytest.approx(0.5), pytest.approx(0.9), "better")
    assert compare_items(RATE, Scored(a, stopping), Scored(b, stopping)).difference < 0


def test_a_stopped_run_has_wider_intervals_and_none_where_the_test_does_not_reach(scored):
    items = scored([0, 1] * 50)
    stopped, full = (estimates([RATE], items, stopping)["m"] for stopping in (plain(1000), None))
    assert 0.3 < stopped.low < full.low < full.high < stopped.high < 0.7
    unbounded = replace(RATE, bounds=(0, None))
    assert estimates([unbounded], items, plain(1000))["m"].low is None
    assert compare_items(unbounded, Scored(items, plain(1000)), Scored(items, plain(1000))) is None


def test_rounds_hold_each_item_once_keep_clusters_and_repeats_whole_and_ignore_the_files_order():
    items = task(600, np.arange(600) // 3)
    items[599] = replace(items[599], prompt=Prompt("Question  0"))
    rounds, stopping = plan_rounds(items)
    place = {name: at for at, names in enumerate(rounds) for name in names}
    assert sorted(name for names in rounds for name in names) == [item.id for item in items]
    assert all(place[f"{at:04}"] == place[f"{at // 3 * 3:04}"] for at in range(600))
    assert (place["0000"], stopping.largest_cluster) == (place["0599"], 6)
    assert 200 < np.mean([int(name) for name in rounds[0]]) < 400
    assert [set(each) for each in plan_rounds(items[::-1])[0]] == [set(each) for each in rounds]
    assert plan_rounds(items[:20])[1] is None


@pytest.mark.parametrize(
    ("metric", "why"),
    [(Metric("bleu4", formula="bleu"), "not a mean"), (Metric("logprob", bounds=(None, 0)), "bound")],
)
def test_a_metric_that_the_test_cannot_cover_is_refused(metric, why):
    with pytest.raises(InputError, match=f"{metric.name} .*{why}.*primary="):
        require_sequential(metric, "task")
