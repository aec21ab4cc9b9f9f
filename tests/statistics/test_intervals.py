import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.metrics import Metric
from harness.statistics.intervals import estimates, rate, t_quantile

RATE, BY_GROUP, UNBOUNDED = Metric("m"), Metric("m", over_groups=True), Metric("m", bounds=(None, None))


def estimate(metric, items):
    return estimates([metric], items)["m"]


@pytest.mark.parametrize(("right", "n"), [(0, 20), (20, 20), (31, 100), (0, 1), (1, 1)])
def test_right_or_wrong_scores_get_wilsons_interval(scored, right, n):
    found = estimate(RATE, scored([1] * right + [0] * (n - right)))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(right, n).proportion_ci(method="wilson"))
    assert found == rate(right, n)


def test_students_percentile_is_close_to_scipys():
    freedoms = [1, 1.3, 1.6, 2, 3, 5, 10, 29, 45, 100, 1e5]
    assert [t_quantile(each) for each in freedoms] == pytest.approx(stats.t.ppf(0.975, freedoms), rel=1e-3)


def test_an_unbounded_mean_gets_students_interval(scored):
    scores = np.random.default_rng(0).normal(5, 2, 12)
    found = estimate(UNBOUNDED, scored(scores))
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(scores, 0).confidence_interval(), rel=1e-4
    )


def test_a_mean_over_unequal_groups_is_as_uncertain_as_its_small_group(scored):
    items = scored([1, 0] * 10 + [1, 0, 0, 0, 0] * 400, groups=["small"] * 20 + ["large"] * 2000)
    found = estimate(BY_GROUP, items)
    assert found.value == pytest.approx(0.35)
    margin = 1.96 * np.sqrt(0.5 * 0.5 / 20 + 0.2 * 0.8 / 2000) / 2
    assert found.high - found.low == pytest.approx(2 * margin, rel=0.1)


def test_a_small_group_that_is_all_right_is_not_taken_as_certain(scored):
    found = estimate(BY_GROUP, scored([1] * 4 + [1, 0] * 500, groups=["small"] * 4 + ["large"] * 1000))
    assert found.low < (0.7 + 0.5) / 2  # A rate of 0.7 gets 4 of 4 a quarter of the time.


def test_copies_of_an_item_in_its_cluster_add_no_certainty(scored):
    scores = [1] * 30 + [0] * 30
    once = estimate(RATE, scored(scores))
    copied = estimate(RATE, scored(np.repeat(scores, 10), clusters=np.repeat(range(60), 10)))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high), abs=0.005)


@given(
    rows=st.lists(
        st.tuples(st.sampled_from([0, 1, 0.1, 0.7]), st.integers(0, 2), st.integers(0, 3)),
        min_size=1,
        max_size=9,
    ),
    metric=st.sampled_from([RATE, BY_GROUP, Metric("m", bounds=(-1, 1))]),
)
def test_a_bounded_interval_has_width_stays_in_bounds_and_ignores_order(scored, rows, metric):
    items = scored(*zip(*rows, strict=True))
    found = estimate(metric, items)
    assert metric.bounds[0] <= found.low <= found.value <= found.high <= 1
    assert found.high - found.low > 1e-3
    assert estimate(metric, items[::-1]) == found


@pytest.mark.parametrize("scores", [[3.0], [0.1] * 7])
def test_an_unbounded_metric_without_spread_has_no_interval_rather_than_an_empty_one(scored, scores):
    found = estimate(UNBOUNDED, scored(scores))
    assert (found.low, found.high) == (None, None)


def test_an_interval_stays_inside_a_single_bound(scored):
    found = estimate(Metric("m", bounds=(None, 0)), scored([-0.01, -0.02, -9]))
    assert found.low < found.value < found.high < 0


def test_scores_beyond_the_default_bounds_are_not_cut_off(scored):
    found = estimate(RATE, scored([10, 20, 30, 40]))
    assert 1 < found.low < found.value == 25 < found.high


def test_failed_items_and_missing_scores_are_left_out(scored):
    items = scored([1, 1, 0, 0])
    items[2:] = replace(items[2], error="timed out"), replace(items[3], scores={})
    found = estimates([RATE, Metric("absent")], items)
    assert list(found) == ["m"]
    assert (found["m"].value, found["m"].n) == (1, 2)


def test_intervals_load_without_scipy():
    code = "import sys, harness.statistics.intervals; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("metric", [RATE, Metric("m", bounds=(-1, 1))])
def test_twelve_high_similarities_get_a_useful_interval_that_covers(scored, metric):
    scores = [0.87, 0.91, 0.94, 0.96, 0.975, 0.98, 0.985, 0.99, 0.992, 0.995, 0.998, 0.999]
    found = estimate(metric, scored(scores))
    assert 0.9 < found.low < found.value < found.high
    draws = 1 - np.random.default_rng(0).exponential(0.04, (400, 12))
    ends = [estimate(metric, scored(each)) for each in draws]
    covered = np.mean([each.low <= 0.96 <= each.high for each in ends])
    print(f"\ncovered {covered:.1%}, median low end {np.median([each.low for each in ends]):.3f}")
    assert covered > 0.93
