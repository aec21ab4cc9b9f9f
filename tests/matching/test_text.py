import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.text import plain, separator, without_markup, words


@pytest.mark.parametrize("text", ["パン", "한국"])
def test_plain_keeps_kana_and_hangul_whole_however_they_were_saved(text):
    assert plain(unicodedata.normalize("NFD", text)) == plain(text) == text


@given(st.text("aZ9_'’-. \n\0\xa0éßＡ½中。"))
def test_words_are_the_runs_of_letters_and_digits_and_each_chinese_character(text):
    assert words(text) == re.findall(r"中|[^\W_中]+", unicodedata.normalize("NFKC", text).casefold())


def test_a_thai_consonant_and_its_vowel_signs_are_one_word():
    assert words("ไปกิน ok") == ["ไป", "กิ", "น", "ok"]


@pytest.mark.parametrize(
    ("before", "after", "joint"), [("北京。", "他", ""), ("in", "北京", " "), ("a", "b", " ")]
)
def test_only_scripts_without_spaces_are_joined_without_one(before, after, joint):
    assert separator(before, after) == joint


@pytest.mark.parametrize(
    ("text", "bare"),
    [(r"**$7{,}300$**", "7,300"), ("$5 or $6", "$5 or $6"), ("10⁻³ m² in 1967²", "10^-3 m^2 in 1967 ")],
)
def test_markup_goes_and_powers_and_prices_stay(text, bare):
    assert without_markup(text) == bare
