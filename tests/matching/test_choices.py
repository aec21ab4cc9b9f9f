import pytest

from harness.matching.choices import choices_named, labels_named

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


TORTS = ["strict liability", "negligence", "battery", "nuisance"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B is my final answer.", "B"),
        ("I believe the answer is (B) negligence.", "B"),
        ("Negligence (B).", "B"),
        ("The best option here is B, negligence.", "B"),
        ("Options A, C and D are all wrong, so B.", "B"),
        ("Many would say A. However, the correct answer is B.", "B"),
        ("The answer is B, not A.", "B"),
        ("B (although A is arguable)", "B"),
        ("The answer is B. Note that some textbooks give C as the answer.", "B"),
        ("Answer: B\nDistractors: A, C, D", "B"),
        ("The correct answer is B. A frequent mistake is to choose A.", "B"),
        ("The right answer is B. If there had been intent, the answer would be C.", "B"),
        ("The answer is B. The second-best answer is D.", "B"),
        ("The answer is B. An equally popular but wrong choice is C.", "B"),
        ("B.\n\nHmm, on second thought, D.", "D"),
        ("The answer is C. No, sorry, the answer is B.", "B"),
        ("C\n\nEdit: I misread. It is B.", "B"),
        ("Answer: A\nCorrection: B", "B"),
        ("It's not A or C or D.", None),
        ("I don't think it's B.", None),
        ("Definitely not B.", None),
        ("B is wrong.", None),
        ("A, B, C or D", None),
        ("Please provide more details.", None),
        ("I am an AI and can't give legal advice.", None),
        ("A lawyer would know.", None),
        ("Anything except B.", None),
        ("The answer could be A or B.", None),
        ("I'd exclude B.", None),
        ("All of the above", None),
        ("答案为B项", "B"),
        ("本题选B", "B"),
        ("A、C、D均错误，B正确。", "B"),
        ("我认为是B。", "B"),
        ("【答案】B\n【解析】A项错误", "B"),
        ("B。A不对。", "B"),
        ("不选B", None),
        ("The letter is B", "B"),
        ("Choice B", "B"),
        ("'B'", "B"),
        ("B - negligence", "B"),
        ("<answer> B </answer> Though A is close.", "B"),
        ("#### B", "B"),
        ("ANSWER = B", "B"),
        ("The answer is **(B)**.\n\nQuestion: Next one?\nAnswer: C", "B"),
        ("The tort is negligence, not battery.", "B"),
        ("Thus, option B is the correct one.", "B"),
        ("B\n\nA. Strict liability would need...\nC. Battery would need...", "B"),
        ("My pick: B", "B"),
        ("This is a case of negligence. Battery would require intent.", "B"),
        ("A is wrong. C is wrong. D is wrong. That leaves B.", "B"),
    ],
)
def test_a_choice_that_is_stated_outranks_those_that_are_discussed(reply, letter):
    named = choices_named(reply, TORTS)
    assert ("ABCD"[named[0]] if len(named) == 1 else None) == letter


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Sentiment: Negative. There are positive bits though.", "negative"),
        ("NEGATIVE", "negative"),
        ("The tone is negative, despite a positive opening.", "negative"),
        ("Despite a positive opening, the tone is negative.", "negative"),
        ("It's neither positive nor negative, so neutral.", "neutral"),
        ("Neither positive nor negative.", None),
        ("Not exactly positive.", None),
        ("Hardly positive.", None),
        ("I wouldn't call it positive.", None),
        ("It can't be considered positive.", None),
        ("This is anything but positive.", None),
        ("It is by no means positive.", None),
        ("Less than positive.", None),
        ("Both positive and negative.", None),
        ("positive/negative", None),
        ("Could be positive, could be neutral.", None),
        ("Overall negative, with a few positive remarks.", "negative"),
        ("The review has positive elements, but overall it's negative.", "negative"),
        ("The first half is positive. The second half is negative. Final label: neutral", "neutral"),
        ("Negative 😞", "negative"),
        ('"negative"', "negative"),
        ("**Negative** — the positive words are sarcastic.", "negative"),
        ("negative\nconfidence: 0.9 (positive: 0.05)", "negative"),
        ("I'd say it's negative rather than neutral.", "negative"),
        ("The sentiment of this review is negative. A positive review would praise it.", "negative"),
        ("Positive? No. Negative.", "negative"),
        ("positive... actually, negative", "negative"),
        ("Of positive, negative and neutral, I choose neutral.", "neutral"),
        ("Options: positive, negative, neutral\n\nneutral", "neutral"),
        ("The customer is unhappy.", None),
        ("This leans negative.", "negative"),
        ("I'm not positive, but it seems neutral.", "neutral"),
        ("情感：negative", "negative"),
        ("The review expresses a negative sentiment, with nothing positive.", "negative"),
        ("A negative review. Nothing about it is positive.", "negative"),
        ("Yes; no waiver applies.", "yes"),
        ("No. Yes would need consent.", "no"),
        ("There's no way to tell.", None),
        ("I have no opinion.", None),
        ("No comment.", None),
        ("No information is given.", None),
        ("Absolutely, yes.", "yes"),
        ("I think not, so no.", "no"),
        ("YES", "yes"),
        ("The clause says no refunds, so yes, it is a limitation.", "yes"),
        ("Yes and no.", None),
        ("It has no such term.\n\nNo", "no"),
        ("No, no, no.", "no"),
        ("Well, no.", "no"),
        ("Answer: No. (Yes only if notice was given.)", "no"),
        ("Not really, no.", "no"),
        ("I can't say yes.", None),
        ("Yes — there's no question.", "yes"),
        ("no further details", None),
    ],
)
def test_a_label_that_is_denied_or_only_a_word_in_a_sentence_does_not_count(reply, label):
    labels = ["positive", "negative", "neutral", "yes", "no"]
    labels = labels[:3] if any(each in reply.lower() for each in labels[:3]) else labels[3:]
    named = labels_named(reply, labels)
    assert (labels[named[0]] if len(named) == 1 else None) == label


@pytest.mark.parametrize(
    "reply",
    [
        "AC",
        "a, c",
        "A、C",
        "故选AC。",
        '["A", "C"]',
        "A. strict liability\nC. battery",
        "A and C are correct; B is not.",
    ],
)
def test_several_choices_are_read_as_a_set(reply):
    assert choices_named(reply, TORTS, several=True) == [0, 2]
