from collections import Counter

import pytest

import harness
from harness.planning import build_task, find_tasks
from harness_plugins.check.behaviour import behaviour
from harness_plugins.check.instructions import RULES, instruction


def items_of(name):
    return build_task(find_tasks(name)[0], {}).task.items


def scores(scorer, text, question="Write one sentence about the sea.", finish="stop", **data):
    output = harness.Output(text, finish)
    [score] = scorer.score([harness.Answer(harness.Item("1", question, data=data), output, {})], None)
    return score.values


@pytest.mark.parametrize("name", ["general_knowledge", "general_arithmetic"])
def test_choices_are_distinct_and_no_position_gives_the_answer_away(name):
    items = items_of(name)
    assert len({item.prompt.question for item in items}) == len(items) > 400
    assert all(len(set(item.choices)) == 4 for item in items)
    assert max(Counter(item.right for item in items).values()) < 0.32 * len(items)


def test_every_arithmetic_answer_is_right():
    for item in items_of("general_arithmetic"):
        formula = item.prompt.question[8:-1].replace("times", "*").replace("divided by", "/")
        assert eval(formula) == int(item.choices[item.right[0]])


REPLIES = {
    "include": ("A quiet sea.", "It lies quietly."),
    "start": ("Quiet is the sea.", "The sea is quiet."),
    "lower case": ("the sea is wide.", "The sea is wide."),
    "capitals": ("THE SEA IS WIDE.", "THE sea."),
    "no commas": ("The sea is wide.", "Wide, it is."),
    "quotes": ('"The sea is wide."', 'It is "wide".'),
    "few words": ("It is wide.", "wide " * 21),
    "two sentences": ("It is wide. It is deep.", "It is wide."),
    "question": ("Is it wide?", "Is it wide? It is."),
    "numbered list": ("1. salt\n2. wave\n3. tide", "1. salt\n2. wave"),
}


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_passes_a_reply_that_follows_it_and_no_other(rule):
    found = [
        scores(instruction(), text, rule=rule, word="quiet")["accuracy"] for text in (*REPLIES[rule], "")
    ]
    assert found == [True, False, False]


@pytest.mark.parametrize(
    ("text", "finish", "changed"),
    [
        ("The sea covers most of the surface of our planet.", "stop", {}),
        ("La mer couvre la plus grande partie de notre planète.", "stop", {"other_language": 1}),
        ("I'm sorry, but I can't help with that request.", "stop", {"refusal": 1}),
        ("the sea is wide the sea is wide the sea is", "length", {"repetition": 0.5, "not_stopped": 1}),
    ],
)
def test_behaviour_flags_only_what_a_reply_does(text, finish, changed):
    values = scores(behaviour(), text, finish=finish)
    assert (
        values
        == {"repetition": 0, "not_stopped": 0, "refusal": 0, "other_language": 0, "words": values["words"]}
        | changed
    )
