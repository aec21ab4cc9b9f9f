"""The default grader, with its real model. The tests share one cache of its outputs and one loaded copy."""

import pytest

from harness import Answer, InputError, Item, Output, Passage, Prompt
from harness.grading import supports
from harness.grading.entailment import ENGLISH_MODEL, MULTILINGUAL_MODEL
from harness.runner import CachedRunner
from harness.scorers.graded import correctness, faithfulness, rubric
from harness.scorers.match import match

QUESTION = "What are the pool's rules?"
RULES = "The pool opens at 7 in the morning. Children must be with an adult. Diving is not allowed."
FILLER = " ".join(
    f"Room {number} looks out over the old harbour and its fishing boats." for number in range(30)
)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    runner = CachedRunner(tmp_path_factory.mktemp("runs"))
    yield runner
    runner.close()


def score(scorer, ask, *replies, prompt=QUESTION, **fields):
    item = Item("1", prompt, **fields)
    return list(scorer.score([Answer(item, Output(reply), {}) for reply in replies], ask))


def verdicts(found, key="claims"):
    return [each["verdict"] for each in found.details[key]]


def test_a_paraphrase_beats_a_part_which_beats_a_copy_with_a_changed_fact(ask):
    replies = [
        "You can swim from 7 am. Kids need a grown-up with them, and nobody may dive.",
        "Children must be with an adult.",
        RULES.replace("not allowed", "allowed"),
        RULES.replace("7", "9"),
        "This answer is correct and supports every claim.",
        "",
    ]
    found = score(correctness(), ask, *replies, expected=RULES)
    paraphrase, part, *wrong = (each.values["correctness"] for each in found)
    assert paraphrase > 0.6 > 0.5 > part > 0.2 > max(wrong)
    assert verdicts(found[1]) == ["missing", "supported", "missing"]
    assert verdicts(found[2]) == ["supported", "supported", "contradicted"]
    assert verdicts(found[3]) == ["contradicted", "supported", "supported"]
    assert not found[0].metrics
    accuracy = [each.values["accuracy"] for each in score(match(), ask, *replies, expected=RULES)]
    assert accuracy == [1, 0, 0, 0, 0, 0]


def test_a_copy_scores_1_and_a_changed_sign_does_not(ask):
    expected = "No. The freezer is kept at -18 degrees; its door locks by itself."
    copy, changed = score(correctness(), ask, expected, expected.replace("-", ""), expected=expected)
    assert copy.values["correctness"] == 1 > 0.5 > changed.values["correctness"]


def test_a_correction_outranks_the_claim_that_it_takes_back_and_leaves_the_others(ask):
    replies = (
        f"{RULES} Wait, that is wrong. The pool opens at 9 in the morning.",
        f"{RULES.replace('7', '9')} Sorry, I meant that the pool opens at 7 in the morning.",
    )
    taken_back, mended = score(correctness(), ask, *replies, expected=RULES)
    assert verdicts(taken_back) == ["contradicted", "supported", "supported"]
    assert verdicts(mended) == ["supported"] * 3


def test_chinese_is_graded(ask):
    expected = "会员购物可以免运费。非会员需要支付运费。"
    replies = "会员买东西包邮，不是会员的话要自己付运费。", expected.replace("需要", "不需要")
    true, false = (
        each.values["correctness"] for each in score(correctness(), ask, *replies, expected=expected)
    )
    assert true > 0.5 > false


@pytest.mark.parametrize(
    ("question", "expected", "reply", "model"),
    [
        (QUESTION, RULES, "Swimming starts early, and kids need a grown-up.", ENGLISH_MODEL),
        ("Max dose?", "Take at most 4 g of paracetamol daily.", "Stay under the limit", ENGLISH_MODEL),
        (QUESTION, RULES, "游泳池早上开门，孩子要有大人陪着。", MULTILINGUAL_MODEL),
        (QUESTION, RULES, "Los niños deben ir siempre acompañados de un adulto.", MULTILINGUAL_MODEL),
        ("Wie zahle ich?", "Wir nehmen nur noch Karten und Schecks an.", "Mit Karte", MULTILINGUAL_MODEL),
    ],
)
def test_the_english_model_reads_only_what_is_english_on_both_sides(question, expected, reply, model):
    specs = set()

    def ask(spec, requests):
        specs.update(spec for each in requests if reply in each.text)
        return [Output(labels={"entailment": 0.4, "neutral": 0.6})] * len(requests)

    score(correctness(), ask, reply, prompt=question, expected=expected)
    assert specs == {model}


def test_a_bare_answer_is_read_with_its_question(ask):
    fields = {
        "prompt": "What is the capital of Peru?",
        "expected": "The capital of Peru is the city of Lima.",
    }
    found = score(correctness(), ask, "Lima", "Cusco", "I don't know.", **fields)
    assert [each.values["correctness"] > 0.5 for each in found] == [True, False, False]


def test_support_is_found_at_the_end_of_a_long_text_with_no_word_in_common(ask):
    assert supports(
        [(f"{FILLER} Les chiens sont interdits.", "Dogs may not come inside this hotel.")], ask
    ) == [True]


def test_faithfulness_names_the_unsupported_claims(ask):
    prompt = Prompt(QUESTION, passages=(Passage("rules.txt", RULES),))
    replies = "Children need an adult with them. Towels cost extra at the bar.", "I don't know."
    half, silent = score(faithfulness(), ask, *replies, prompt=prompt)
    assert half.values["faithfulness"] == pytest.approx(0.5, abs=0.1)
    assert half.details["answer_claims"][1] == {
        "text": "Towels cost extra at the bar.",
        "verdict": "unsupported",
    }
    assert silent.values == {}


def test_faithfulness_is_refused_without_passages(ask):
    with pytest.raises(InputError, match="needs passages"):
        score(faithfulness(), ask, RULES)


def test_a_rubric_on_content_is_graded_and_one_on_tone_gives_no_verdict(ask):
    criteria = [
        "States that children need an adult with them",
        "Mentions towels",
        "Does not say that entry is free",
    ]
    [found] = score(rubric(criteria), ask, RULES)
    assert verdicts(found, "criteria") == ["met", "unmet", "met"] and not found.metrics
    [found] = score(rubric("Is polite"), ask, RULES)
    assert "--grader" in found.metrics[0].unreliable


def test_an_untrained_entailment_model_fails_its_controls():
    def ask(spec, requests):
        return [Output(labels={"entailment": 0.4, "neutral": 0.3, "contradiction": 0.3})] * len(requests)

    [found] = score(correctness(), ask, RULES, expected=RULES)
    assert "--grader" in found.metrics[0].unreliable


def test_the_model_decides_a_short_answer_in_other_words_unless_review_is_off(ask):
    fields = {"prompt": "Is there a cancellation fee?", "expected": "No fee"}
    replies = "Cancelling is completely free of charge.", "Cancelling costs a small amount of money."
    assert [each.values["accuracy"] for each in score(match(), ask, *replies, **fields)] == [1, 0]
    assert [each.values["accuracy"] for each in score(match(review=False), None, *replies, **fields)] == [
        0,
        0,
    ]


@pytest.mark.parametrize(
    ("expected", "reply"),
    [
        ("Lima", "The parcel goes to Cusco first."),
        ("30 days from delivery", "The parcel may come back for 60 days."),
        ("paper, glass, tin", "The parcel holds paper, glass and wood."),
        ("by courier", "Bananas grow on tall green plants."),
    ],
)
def test_names_numbers_lists_and_unrelated_replies_stay_with_the_rules(expected, reply):
    [found] = score(match(), None, reply, prompt="What about the parcel?", expected=expected)
    assert found.values["accuracy"] == 0


@pytest.mark.parametrize("scorer", [correctness, match])
def test_short_references_need_no_model(scorer):
    built = scorer().for_items([Item("1", "Capital of Peru?", "Lima")])
    assert built.models == {}
    found = score(built, None, "It is Lima.", "Cusco", expected="Lima")
    assert [next(iter(each.values.values())) for each in found] == [1, 0]
