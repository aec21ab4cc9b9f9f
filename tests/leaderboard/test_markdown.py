import pytest

from harness_leaderboard.markdown import render_markdown


@pytest.mark.parametrize("formula", ["2*3*4", "x**2 + y**2"])
def test_stars_in_a_formula_are_not_emphasis(formula):
    assert render_markdown(f"**So** {formula}") == f"<p><strong>So</strong> {formula}</p>\n"
