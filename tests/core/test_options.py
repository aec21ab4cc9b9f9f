from collections.abc import Mapping, Sequence

import pytest

from harness import InputError
from harness.options import convert


@pytest.mark.parametrize(
    ("typed", "kind", "meant"),
    [
        (".5", float | None, 0.5),
        ("1_000", int, 1000),
        ("05", int, 5),
        ("007", str, "007"),
        ("no", bool, False),
        ("a, b", Sequence[str], ["a", "b"]),
        ("007", Sequence[str], ["007"]),
        ("[1, 2]", Sequence[str], ["1", "2"]),
        ("[END]", tuple[str, ...] | None, ("[END]",)),
        (",", tuple[str, ...] | None, (",",)),
        ("", tuple[str, ...] | None, ()),
        ("question=Q: x", Mapping[str, str], {"question": "Q: x"}),
    ],
)
def test_an_option_is_read_as_it_was_meant(typed, kind, meant):
    assert convert("option", typed, kind) == meant


@pytest.mark.parametrize(("typed", "kind"), [("1.5", int), ("", int | None), ("maybe", bool), ("a", float)])
def test_an_option_of_another_kind_is_refused(typed, kind):
    with pytest.raises(InputError, match="takes"):
        convert("option", typed, kind)


@pytest.mark.parametrize("typed", ['{"api_key": "sk-secret"', "sk-secret"])
def test_a_broken_mapping_is_refused_without_repeating_it(typed):
    with pytest.raises(InputError) as refusal:
        convert("extra", typed, dict[str, str])
    assert "secret" not in str(refusal.value)
