import pytest

from harness.matching import choices_named, labels_named

MOODS = ["positive", "negative", "neutral", "very positive"]
CHINESE = ["积极", "消极", "中性"]


@pytest.mark.parametrize(
    ("labels", "reply", "named"),
    [
        (MOODS, " **Positive**.", ["positive"]),
        (MOODS, "Very positive!", ["very positive"]),
        (MOODS, "It is not negative but neutral.", ["neutral"]),
        (MOODS, "not positive", []),
        (MOODS, "No, positive.", ["positive"]),
        (MOODS, "Some negative words, some positive. The label is: neutral", ["neutral"]),
        (MOODS, '{"label": "negative", "why": "nothing positive"}', ["negative"]),
        (MOODS, "Negative\n\nThe text has no positive words.", ["negative"]),
        (MOODS, "positive\nnegative\nneutral", MOODS[:3]),
        (MOODS, "positive or negative", ["positive", "negative"]),
        (MOODS, "Answer: positive or negative", ["positive", "negative"]),
        (MOODS, "positively unclear", []),
        (MOODS, "negtive", ["negative"]),
        (["spam", "not spam"], "This is not spam.", ["not spam"]),
        (["toxic", "non-toxic"], "Non toxic", ["non-toxic"]),
        (["C", "C++", "Go"], "It is C++", ["C++"]),
        (["1", "2", "10"], "10", ["10"]),
        (["-1", "0", "1"], "I say -1", ["-1"]),
        (CHINESE, "这段话的情感是积极的。", ["积极"]),
        (CHINESE, "不是积极，而是消极", ["消极"]),
        (CHINESE, "積極", ["积极"]),
        (CHINESE, "非常积极", ["积极"]),
        (CHINESE, "积极、消极、中性", CHINESE),
        (["相关", "不相关"], "两者不相关。", ["不相关"]),
    ],
)
def test_a_reply_names_its_labels(labels, reply, named):
    assert [labels[number] for number in labels_named(reply, labels)] == named


@pytest.mark.parametrize(
    ("reply", "letters"),
    [
        ("b", "B"),
        ("(C)", "C"),
        ("Ｂ。", "B"),
        ("答案是D，因为A不对", "D"),
        ("选B", "B"),
        ("B. Vitamin C", "B"),
        ("Vitamin C", "B"),
        ("It is vitamin C.", "B"),
        ("A good guess would be D.", "D"),
        ("A is right.", "A"),
        ("Not A. C", "C"),
        ("A or B", "AB"),
        ("A. iron\nB. Vitamin C\nC. zinc", "ABC"),
        ("It must be zinc.", "C"),
        ("I don't know.", ""),
        ("E", ""),
    ],
)
def test_a_reply_names_its_choices(reply, letters):
    named = choices_named(reply, ["iron", "Vitamin C", "zinc", "salt"])
    assert "".join("ABCD"[number] for number in named) == letters
