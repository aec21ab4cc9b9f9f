import harness
from harness.testing import check_adapter, check_scorer, check_task


def test_all_three_keep_the_contract():
    check_task("years")
    check_scorer("closeness", expected="1215")
    check_adapter("guess:1900")


def test_an_error_of_25_years_scores_a_half(tmp_path):
    [run] = harness.evaluate("years", "guess:478", first=1, runs=tmp_path)
    assert run.metrics["closeness"].value == 0.5
