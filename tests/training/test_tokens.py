from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import Prompt
from harness_plugins.training.data import Data
from harness_plugins.training.rows import Document, Example
from harness_plugins.training.tokenization import RowTokenizer
from harness_plugins.training.trainers import pack_micro_batches

TALK = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Yes"), ("user", "Who?"), ("assistant", "Me")]


@pytest.fixture(scope="module")
def tokenizers(tiny_model):
    return {chat: harness.open_model(tiny_model(chat=chat)).tokenizer for chat in (False, True)}


def conversation(turns):
    messages = [{"role": role, "content": content} for role, content in turns]
    return Data.of([{"messages": messages}]).examples()[0]


def shown(tokenizer, example, max_length=200, counts=None):
    """Each row's text, and the text of its tokens that have a loss."""
    rows = RowTokenizer(tokenizer, max_length, Counter() if counts is None else counts).labelled(example)
    decode = tokenizer.hf_tokenizer.decode
    return [(decode(tokens), decode(labels[labels != -100])) for tokens, labels in rows]


@pytest.mark.parametrize("answer", ["Paris", "Paris<|end|>"])
def test_a_chat_row_has_one_start_and_its_answer_one_end(tokenizers, answer):
    assert shown(tokenizers[True], Example(Prompt("Where?"), answer)) == [
        ("<s><|user|>\nWhere?<|end|>\n<|assistant|>\nParis<|end|>", "Paris<|end|>")
    ]


def test_without_a_template_the_row_is_a_question_and_an_answer(tokenizers):
    assert shown(tokenizers[False], Example(Prompt("Where?"), "Paris")) == [
        ("<s>Question: Where?\nAnswer: Paris<|end|>", " Paris<|end|>")
    ]


@pytest.mark.parametrize("chat", [False, True])
def test_a_prompt_is_trained_as_evaluation_sends_it(built, tiny_model, table, chat):
    path = table([{"question": "Who won?", "context": "William won.", "expected": ["William", "He"]}])
    [preview] = harness.preview("short_qa", tiny_model(chat=chat), data=path)
    trainer = built("sft", tiny_model(chat=chat), path, task="short_qa")
    [row] = trainer.train_dataset
    text = trainer.processing_class.decode(row["input_ids"]).removeprefix("<s>")
    assert text == preview.prompts[0].prompt.removeprefix("<s>") + ("" if chat else " ") + "William<|end|>"
    assert row["labels"].count(-100) == preview.prompts[0].tokens


def test_every_answer_of_a_conversation_is_learnt_once(tokenizers):
    [(text, learnt)] = shown(tokenizers[True], conversation(TALK))
    assert text.startswith("<s><|system|>\nBe brief.<|end|>\n<|user|>\nHi")
    assert learnt == "Yes<|end|>Me<|end|>"
    assert shown(tokenizers[False], conversation(TALK)) == [
        ("<s>Be brief.\n\nQuestion: Hi\nAnswer: Yes<|end|>", " Yes<|end|>"),
        ("<s>Be brief.\n\nQuestion: Hi\nAnswer: Yes\n\nQuestion: Who?\nAnswer: Me<|end|>", " Me<|end|>"),
    ]


def test_a_prompt_that_just_fills_the_limit_is_dropped_and_a_shorter_one_is_learnt_from(tokenizers):
    example, counts = Example(Prompt("Where?"), "Paris"), Counter()
    size = len(tokenizers[False].hf_tokenizer("Question: Where?\nAnswer:").input_ids)
    assert shown(tokenizers[False], example, size, counts) == []
    assert +counts == {"dropped": 1}
    assert shown(tokenizers[False], example, size + 1)[0][1]


def test_a_cut_answer_is_counted_and_does_not_teach_stopping(tokenizers):
    counts = Counter()
    [(_, learnt)] = shown(tokenizers[False], Example(Prompt("Where?"), "Paris " * 50), 30, counts)
    assert learnt.startswith(" Paris")
    assert "<|end|>" not in learnt
    assert +counts == {"cut": 1}


@given(st.lists(st.text("ab 北\n", min_size=1), min_size=1, max_size=5), st.integers(2, 20))
def test_packing_predicts_every_token_once(tokenizers, texts, length):
    encoder = RowTokenizer(tokenizers[False], length, Counter())
    blocks = encoder.blocks(list(encoder.stream(map(Document, texts))))
    assert all(2 <= len(block) <= length for block in blocks)
    predicted = tokenizers[False].hf_tokenizer.decode([token for block in blocks for token in block[1:]])
    assert "<s>" + predicted == "".join(f"<s>{text}<|end|>" for text in texts)


def test_the_batches_that_trl_makes_hold_all_of_a_long_document(built, tiny_model, table):
    trainer = built("dap", tiny_model(), table([{"text": "x" * 3000}]), max_length=2000)
    labels = [batch["labels"][:, 1:] for batch in trainer.get_train_dataloader()]
    assert sum(trainer.processing_class.decode(each[each != -100]).count("x") for each in labels) == 3000


def test_general_text_makes_up_its_share_of_the_tokens(built, tiny_model, table):
    own, general = table([{"text": "x" * 178}] * 5), table([{"text": "z" * 1000}], "general.jsonl")
    trainer = built("dap", tiny_model(), own, replay=general, max_length=64)
    text = trainer.processing_class.decode([t for row in trainer.train_dataset for t in row["labels"][1:]])
    assert (text.count("x"), text.count("z")) == (890, 100)


@given(st.lists(st.integers(1, 50), max_size=20), st.booleans())
def test_passes_hold_every_row_once_within_the_budget(lengths, padded):
    passes = pack_micro_batches(lengths, 50, padding_cost=int(padded))
    assert sorted(row for rows in passes for row in rows) == list(range(len(lengths)))
    for sizes in ([lengths[row] for row in rows] for rows in passes):
        assert (len(sizes) * max(sizes) if padded else sum(sizes)) <= 50
