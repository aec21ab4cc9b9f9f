import pytest

from harness import InputError

CITIES = ["Rome", "Paris", "Oslo"]


def question(**cells):
    return {"question": "What is the capital of France?", **cells}


@pytest.mark.parametrize(
    "row",
    [
        question(A="Rome", B="Paris", C="Oslo", D="", answer="b"),
        question(**{"Option A": "Rome", "Option B": "Paris", "Answer": "Paris"}),
        question(choices=CITIES[1:], answer=0),
        question(choices="Rome|Paris|Oslo", answer="paris"),
        question(endings=CITIES, label="B"),
        question(choices={"text": CITIES, "label": ["A", "B", "C"]}, answerKey="B"),
        question(options={"A": "Rome", "B": "Paris"}, answer="B"),
    ],
)
def test_the_usual_layouts_name_the_same_choice(run, row):
    assert run("multiple_choice", [row], method="text").items[0]["expected"] == ["Paris"]


def test_choices_with_labels_of_their_own_are_named_by_those(run):
    rows = [
        question(choices={"text": CITIES, "label": [*each]}, answerKey=each[1]) for each in ("ABC", "123")
    ]
    assert [item["expected"] for item in run("multiple_choice", rows).items] == [["Paris"], ["Paris"]]


def test_a_key_that_reads_two_ways_is_refused_until_the_user_says_which(run):
    rows = [question(choices=CITIES, answer="2")]
    with pytest.raises(InputError, match=r"key=index.*key=number"):
        run("multiple_choice", rows)
    assert run("multiple_choice", rows, key="number").items[0]["expected"] == ["Paris"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (question(choices=CITIES, answer="E"), "line 1: the answer 'E' names none"),
        (question(A="Rome", B="Paris", C="", D="Oslo", answer="A"), "nothing for choice 3"),
        (question(choices=["Paris"], answer=0), "has 1 choices"),
        (question(answer="A"), "no choices column"),
    ],
)
def test_a_faulty_row_is_named(run, row, message):
    with pytest.raises(InputError, match=message):
        run("multiple_choice", [row])


def test_a_model_with_no_logprobs_is_shown_letters_and_its_reply_is_read(run):
    rows = [question(choices=CITIES, answer=1)] * 4
    result = run("multiple_choice", rows, ["The answer is (B).", "Paris", "A", "A or B"], key="index")
    assert result.scores("accuracy") == [1, 1, 0, 0]
    assert result.scores("no_answer") == [0, 0, 0, 1]
    assert "\nB. Paris\n" in result.items[0]["prompt"]


def test_each_choice_gets_the_logprob_of_a_plain_forward_pass(run, tiny_model):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    choices = ["in the old town of Rome", "Paris", "by the fjord"]
    [item] = run(
        "multiple_choice", [question(choices=choices, answer=1)], tiny_model("gpt2"), key="index"
    ).items
    tokenizer = AutoTokenizer.from_pretrained(tiny_model("gpt2"))
    network = AutoModelForCausalLM.from_pretrained(tiny_model("gpt2"))
    prompt = "Question: What is the capital of France?\nAnswer:"
    start, plain = len(tokenizer.encode(prompt)), []
    for choice in choices:
        tokens = torch.tensor(tokenizer.encode(f"{prompt} {choice}"))
        logprobs = network(tokens[None]).logits[0].log_softmax(-1)
        plain.append(logprobs[start - 1 : -1].gather(1, tokens[start:, None]).sum().item())
    by_character = [logprob / len(choice) for logprob, choice in zip(plain, choices, strict=True)]
    assert item["logprobs"] == pytest.approx(plain, abs=1e-3)
    assert item["output"] == choices[plain.index(max(plain))]
    assert item["scores"]["accuracy_norm"] == (max(by_character) == by_character[1])
