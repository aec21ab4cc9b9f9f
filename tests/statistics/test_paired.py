import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from harness.comparison import Scored, all_pairs, compare
from harness.metrics import Metric
from harness.statistics.intervals import estimates
from harness.statistics.paired import fixed_tests, holm, interval, mcnemar, p_values, power_analysis, wilcoxon
from harness.statistics.sample import sample_of

UNBOUNDED = Metric("m", bounds=(None, None))


def changed(gained, lost, n):
    """Two runs' right-or-wrong scores."""
    same = [index % 2 for index in range(n - gained - lost)]
    return [0] * gained + [1] * lost + same, [1] * gained + [0] * lost + same


@pytest.fixture
def between(stored):
    return lambda a, b, *args, **options: compare(
        stored("a", a, *args, **options), stored("b", b, *args, **options)
    )[0]


@pytest.mark.parametrize(
    ("gained", "lost", "verdict"), [(6, 0, "better"), (5, 0, "unclear"), (6, 9, "unclear"), (3, 20, "worse")]
)
def test_right_or_wrong_scores_get_the_exact_mcnemar_test(between, gained, lost, verdict):
    found = between(*changed(gained, lost, 100))
    assert (found.test, found.verdict, found.wilcoxon_p) == ("mcnemar", verdict, None)
    assert found.p == pytest.approx(stats.binomtest(gained, gained + lost).pvalue)
    assert (len(found.gained), len(found.lost)) == (gained, lost)


def test_the_interval_of_paired_rates_holds_the_gaps_that_a_score_test_accepts(between):
    found = between(*changed(12, 7, 60))
    for gap in (found.low, found.high):
        # The likeliest rate of losses for that gap, by search rather than by Tango's closed form.
        loss = np.linspace(max(0, -gap), (1 - gap) / 2, 100_001)[1:-1]
        loss = loss[np.argmax(12 * np.log(loss + gap) + 7 * np.log(loss) + 41 * np.log(1 - 2 * loss - gap))]
        assert abs(5 - 60 * gap) / np.sqrt(60 * (2 * loss + gap - gap**2)) == pytest.approx(1.96, abs=1e-3)


@pytest.mark.parametrize(("statistic", "p"), [(5, 1.9073e-05), (50, 0.0400), (61, 0.1054), (103, 0.9563)])
def test_wilcoxons_p_is_that_of_the_sermon_thesis(between, statistic, p):
    steps, left = [], statistic
    for rank in range(20, 0, -1):
        steps.append(-rank if rank <= left else rank)
        left += min(steps[-1], 0)
    found = between([0.5] * 20, [0.5 + step / 100 for step in steps])
    assert found.wilcoxon_statistic == statistic
    assert found.wilcoxon_p == pytest.approx(p, rel=2e-3)


@pytest.mark.parametrize(("n", "tolerance"), [(10, 1e-9), (40, 0.02)])
@pytest.mark.parametrize("kind", ["mean", "ratio", "over groups"])
def test_the_permutation_test_agrees_with_scipys(between, kind, n, tolerance):
    random = np.random.default_rng(n)
    rows = np.round(random.uniform(1, 3, (2 * n, 2)), 1)
    rows[n:, 0] += 0.2
    small = np.arange(n) < 3

    def value(at):
        top, bottom = rows[at, 0], rows[at, 1]
        if kind == "over groups":
            return (top[..., small].mean(-1) + top[..., ~small].mean(-1)) / 2
        return top.mean(-1) / (bottom.mean(-1) if kind == "ratio" else 1)

    reference = stats.permutation_test(
        (np.arange(n), np.arange(n, 2 * n)),
        lambda a, b, axis: value(b.astype(int)) - value(a.astype(int)),
        permutation_type="samples",
        rng=0,
    )
    formula = "ratio" if kind == "ratio" else "mean"
    metric = Metric("m", formula=formula, over_groups=kind == "over groups", bounds=(0, None))
    scores = rows if kind == "ratio" else rows[:, 0]
    found = between(scores[:n], scores[n:], metric, groups=small)
    assert found.test == "permutation"
    assert found.difference == pytest.approx(reference.statistic)
    assert found.p == pytest.approx(reference.pvalue, abs=tolerance)


def test_gains_on_one_passage_count_once(between):
    found = between(*changed(10, 0, 100), clusters=np.arange(100) // 10)
    assert (found.test, found.p, found.verdict) == ("permutation", 1, "unclear")


@pytest.mark.parametrize(
    ("better", "verdict", "gained"),
    [("lower", "better", 20), ("higher", "worse", 0), ("neither", "unclear", 0)],
)
def test_a_fall_is_judged_by_which_side_is_better(between, better, verdict, gained):
    before = np.linspace(0.3, 0.6, 20)
    found = between(before, before / 2, Metric("m", better=better))
    assert (found.verdict, found.change, len(found.gained)) == (verdict, "lower", gained)


def test_holms_correction_steps_down():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_a_pair_has_one_p_in_any_company_and_a_narrow_win_among_several_gets_a_caution(stored):
    before, after = changed(6, 0, 100)
    a, b, c = stored("a", before), stored("b", after), stored("c", before)
    [alone], (among, _) = compare(a, b), compare(a, b, c)
    assert (among.p, among.low, among.verdict) == (alone.p, alone.low, "better")
    assert (among.p, among.p_unadjusted, among.p_holm) == pytest.approx((1 / 32, 1 / 32, 1 / 16))
    assert all_pairs(Metric("m"), [Scored.of(run) for run in (a, b, c)]).verdict[0][1] == "better"
    assert ("Holm" in among.notes[0], alone.notes) == (True, ())


@pytest.mark.parametrize(("gained", "lost"), [(0, 0), (1, 0), (4, 4), (900, 0), (400, 470), (5000, 4940)])
def test_mcnemars_p_is_the_binomial_tests(gained, lost):
    expected = stats.binomtest(gained, gained + lost).pvalue if gained else 1
    assert mcnemar(np.array(gained), np.array(lost)) == pytest.approx(expected, rel=1e-8, abs=1e-300)


def test_wilcoxons_test_ranks_each_clusters_mean_change_and_drops_zeros():
    steps = np.array([0.1, 0.3, -0.5, 0, 0.7, 0.9])
    expected = stats.wilcoxon([0.2, -0.5, 0.7, 0.9])
    assert wilcoxon(np.zeros(6), steps, np.array([0, 0, 1, 2, 3, 4])) == (expected.statistic, expected.pvalue)


def test_items_needed_follow_the_textbook_formula_for_paired_rates(between):
    found = between(*changed(36, 24, 400))
    gap, discordant = 12 / 400, 60 / 400
    total = (1.96 * np.sqrt(discordant) + 0.8416 * np.sqrt(discordant - gap**2)) ** 2 / gap**2  # Connor, 1987
    assert 400 + found.items_needed == pytest.approx(total, rel=0.1)
    assert found.detectable == pytest.approx(2.8 * np.sqrt(discordant / 400), rel=0.05)


@pytest.mark.parametrize(("scores", "metric"), [([0, 1] * 10, None), ([-3.0, -7.5] * 10, UNBOUNDED)])
def test_equal_runs_are_unclear_and_not_certainly_equal(between, scores, metric):
    found = between(scores, scores, metric)
    assert (found.difference, found.p, found.verdict) == (0, 1, "unclear")
    assert found.low < 0 < found.high
    assert found.items_needed > 0


@given(
    rows=st.lists(
        st.tuples(st.sampled_from([0, 0, 0.3, 1]), st.sampled_from([0, 0.4, 1, 1]), st.integers(0, 1)),
        min_size=1,
        max_size=12,
    ),
    binary=st.booleans(),
    over_groups=st.booleans(),
    correction=st.sampled_from([1, 3]),
)
def test_the_interval_leaves_out_zero_exactly_when_p_is_small(scored, rows, binary, over_groups, correction):
    *sides, groups = np.array(rows).T
    metric = Metric("m", over_groups=over_groups)
    a, b = (sample_of(metric, scored(side.round() if binary else side, groups)) for side in sides)
    p = min(1, correction * p_values([a, b], np.array([0]), np.array([1]))[0])
    low, high = interval(a, b, p)
    assert -1 <= low <= b.value - a.value <= high <= 1
    assert low < high
    assert (low > 0 or high < 0) == (p < 0.05)


@pytest.mark.parametrize("kind", ["binary", "continuous", "f1"])
def test_all_pairs_gives_the_verdicts_of_comparing_each_two(stored, kind):
    random = np.random.default_rng(1)
    metric = Metric("m", formula="f1" if kind == "f1" else "mean")
    draw = {
        "binary": lambda skill: random.binomial(1, skill, 60),
        "continuous": lambda skill: random.binomial(4, skill, 60) / 4,
        "f1": lambda skill: random.poisson([4 * skill, 1, 1], (60, 3)),
    }[kind]
    runs = [stored(f"r{index}", draw(skill), metric) for index, skill in enumerate([0.3, 0.32, 0.5, 0.8])]
    table = all_pairs(metric, [Scored.of(run) for run in runs])
    for a, first in enumerate(runs):
        found = [compare(first, second)[0] for second in runs]
        assert table.verdict[a] == [each.verdict for each in found]
        assert table.difference[a] == pytest.approx([each.difference for each in found])
    assert table.verdict[0][3] == "better"


def test_all_pairs_uses_only_the_items_that_two_runs_share(scored):
    low, high = scored([0] * 10 + [1] * 10), scored([1] * 20)
    table = all_pairs(Metric("m"), [Scored(items) for items in (low, high[:10], high[10:], [])])
    assert table.difference[0] == [0, 1, 0, None]
    assert table.verdict[0] == ["unclear", "better", "unclear", "unclear"]
    assert table.difference[1][2] is None


@given(
    rows=st.lists(st.tuples(*[st.sampled_from([0, 1, 7, 600])] * 4), min_size=1, max_size=8),
    formula=st.sampled_from(["ratio", "perplexity"]),
)
@pytest.mark.filterwarnings("error")
def test_empty_and_overflowing_statistics_give_finite_numbers_or_none(scored, rows, formula):
    metric = Metric("m", formula=formula, bounds=(0, None))
    sides = [scored(side) for side in np.hsplit(np.array(rows), 2)]
    found = [estimates([metric], items).get("m") for items in sides]
    assume(all(found))
    a, b = (sample_of(metric, items) for items in sides)
    p = p_values([a, b], np.array([0]), np.array([1]))[0]
    ends = interval(a, b, p)
    numbers = [p, *(ends or ()), *(end for each in found for end in (each.low, each.high) if end is not None)]
    if ends and p >= 0.05 and (test := fixed_tests([(a, b)])[0]):
        numbers += astuple(power_analysis(test))
    assert all(map(math.isfinite, numbers))


@pytest.mark.parametrize("n", [3, 5, 9])
def test_on_a_handful_of_items_the_interval_covers_the_true_gap_and_is_not_needlessly_wide(scored, n):
    outcomes = np.array([(g, lost, n - g - lost) for g in range(n + 1) for lost in range(n + 1 - g)])
    ends = []
    for gained, lost, _ in outcomes.tolist():
        a, b = (sample_of(Metric("m"), scored(each)) for each in changed(gained, lost, n))
        ends.append(interval(a, b, p_values([a, b], np.array([0]), np.array([1]))[0]))
    low, high = np.array(ends).T
    covered = [
        stats.multinomial.pmf(outcomes, n, [gain, loss, 1 - gain - loss])
        @ ((low <= gain - loss) & (gain - loss <= high))
        for gain in np.arange(0.02, 0.9, 0.04)
        for loss in np.arange(0.02, 0.97 - gain, 0.04)
    ]
    assert min(covered) > 0.91
    assert 0.95 < np.mean(covered) < 0.985
