import pytest

import harness
from harness import Metric
from harness.terminal import format_value


@pytest.mark.parametrize(("value", "shown"), [(126.31, "126.3"), (66210.4, "66,210"), (2.69e47, "2.69e+47")])
def test_a_value_of_any_size_fits_a_column(value, shown):
    assert format_value(value, Metric("perplexity", bounds=(1, None))) == shown


def test_direction_overrides_and_c1_controls_never_reach_the_terminal(cli):
    hostile = "a\u202eb\u2066c\x9bd"
    harness.evaluate(harness.Task([harness.Item("1", hostile, "x")]), lambda prompt: prompt)
    as_json = cli("show", "--items", "--json")
    assert not set(cli("show", "--items").out + as_json.out) & set("\u202e\u2066\x9b")
    assert as_json.json["items"][0]["output"] == hostile
