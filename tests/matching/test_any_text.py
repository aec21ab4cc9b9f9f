import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.matching import fold, match
from harness.replies import split_reasoning

PIECES = """
    1 2 0 05 31 1945 19451 1,000 2.5 -4 1e9 9th 1960s '45 I i V xiv MMM one hundred million nineteen oh
    point half minus and or not no but of the a A in to between BC A.D. century May June early John J. Adams
    King Jr. von New City US U.S. WW Empire miles square % $ ( ) , . ; / - ? ' 's n't &
    1/3 thirds quarter k m bn Gaddafi Qin season more
    年 月 日 前 十 万 零 两 或 、 。 长安 唐朝 <think> </think> é ½ ² ٣ ß İ
""".split()  # noqa: SIM905
PIECE = st.sampled_from([*PIECES, "\n", "\0", "\ud800", "9" * 400])
TEXT = st.one_of(
    st.text(max_size=30), st.builds(str.join, st.sampled_from([" ", ""]), st.lists(PIECE, max_size=9))
)


@settings(max_examples=400)
@given(TEXT, st.lists(TEXT, max_size=2), TEXT, TEXT, st.booleans())
def test_any_text_gets_a_verdict_with_a_short_printable_reason(output, expected, question, start, cloze):
    verdict = match(output, expected, question=question, answer_start=start, cloze=cloze)
    assert verdict.reason.isprintable()
    assert 0 < len(verdict.reason) < 200


CASES = [
    case
    for path in sorted((Path(__file__).parent / "cases").glob("*.toml"))
    for case in tomllib.loads(path.read_text(encoding="utf-8"))["case"]
]


def mangled(text, random):
    """Some words dropped, doubled, recased, moved or replaced."""
    words = text.split()
    for _ in range(random.randrange(4)):
        i = random.randrange(len(words) + 1)
        old = words[i : i + 1]
        cased = [random.choice([str.lower, str.upper, str.title])(each) for each in old]
        words[i : i + 1] = random.choice([[], old * 2, cased, words[-1:], [random.choice(PIECES), *old]])
    return " ".join(words)


@settings(max_examples=10)
@given(st.randoms(use_true_random=True))
def test_a_mangled_near_miss_gets_a_verdict(random):
    """Arbitrary text seldom comes near the answer, so it reaches few of the rules."""
    for case in CASES:
        output = random.choice([case["expected"], *case.get("right", []), *case.get("wrong", [])])
        question, start = (mangled(case.get(key, ""), random) for key in ("question", "answer_start"))
        expected = [mangled(case["expected"], random), case["expected"]]
        cloze = random.random() < 0.5
        verdict = match(mangled(output, random), expected, question=question, answer_start=start, cloze=cloze)
        assert verdict.reason.isprintable()
        assert 0 < len(verdict.reason) < 200


@settings(max_examples=200)
@given(TEXT, st.booleans())
def test_the_expected_answer_word_for_word_is_right(text, cloze):
    if fold(text) and split_reasoning(text) == ("", text) and "\n" not in text:
        assert match(text, [text], cloze=cloze).correct


@given(st.integers(1, 10**9), st.integers(1, 999), st.booleans())
def test_another_small_or_distant_count_is_wrong(count, more, cloze):
    other = count + more if count < 10**5 else count * 2
    assert match(f"{count:,}", [str(count)], cloze=cloze).correct
    assert not match(str(other), [str(count)], cloze=cloze).correct


def calls(output, expected, cloze):
    """Function calls stand for time, without its noise."""
    count = 0

    def counter(*_):
        nonlocal count
        count += 1

    sys.setprofile(counter)
    try:
        match(output, expected, question="Who or when?", answer_start="It was", cloze=cloze)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("cloze", [False, True])
@pytest.mark.parametrize(
    "piece",
    [
        "not 1945, ",
        "Sam Adams or ",
        "one two ",
        "the ",
        "不是长安、",
        "5 miles ",
        "red Adams sea ",
        "May 5 1944 ",
    ],
)
def test_work_grows_no_faster_than_the_reply(piece, cloze):
    expected = ["1945", "John Adams", "长安", "7 miles", "Adams and the red sea"]
    match(piece, expected)
    assert calls(piece * 500, expected, cloze) < 11 * calls(piece * 50, expected, cloze)


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("  Simón BOLÍVAR! ", "simon bolivar"),
        ("Łódź, Straße, Ærø", "lodz strasse aero"),
        ("１９４９年，北京。", "1949年 北京"),
        ("zero\u200bwidth", "zerowidth"),
        ("Ἀθῆναι", "αθηναι"),
        ("भारत", "भारत"),
    ],
)
def test_fold_drops_case_accents_width_and_punctuation_but_keeps_the_script(text, folded):
    assert fold(text) == folded
