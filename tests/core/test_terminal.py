import pytest

from harness import Metric
from harness.terminal import format_value


@pytest.mark.parametrize(("value", "shown"), [(126.31, "126.3"), (66210.4, "66,210"), (2.69e47, "2.69e+47")])
def test_a_value_of_any_size_fits_a_column(value, shown):
    assert format_value(value, Metric("perplexity", bounds=(1, None))) == shown
