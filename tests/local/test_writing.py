import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.prompts import Prompt
from harness.requests import Decoding, Generate
from harness_adapters.jobs import GenerateResult
from harness_adapters.local import inference
from harness_adapters.local.model import LocalModel

PROMPTS = ["The capital of France is", "Who won?", "1066", "北京是", "The Roman empire fell in the year"]


def writing(text, **decoding):
    return Generate("", Prompt.raw(text), Decoding(**decoding, reasoning_tokens=0))


def scripted(tokenizer, text, request):
    """The output of a model that would write `text`, and after it go on for ever."""
    script = tokenizer.hf_tokenizer(text + "!" * 99, add_special_tokens=False).input_ids

    def run(jobs):
        [job] = jobs
        count = next((n for n in range(1, job.max_tokens) if job.stopped(script[:n])), job.max_tokens)
        yield 0, GenerateResult(tuple(script[:count]))

    [(_, output)] = inference.answer([request], tokenizer, run)
    return output


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return LocalModel(str(tiny_model())).tokenizer


@pytest.mark.parametrize(
    ("written", "decoding", "text", "finish"),
    [
        ("<think>a\n\nb</think>42\n\nmore", {"stop": ("\n\n",)}, "42", "stop"),
        ("<think>a\n\nb", {"stop": ("\n\n",)}, "", "length"),
        ("\n\n Paris\nmore", {"first_line": True}, " Paris", "stop"),
        ("北京。上海", {"stop": ("。",)}, "北京", "stop"),
        ("one\nQuestion: two", {"stop": ("\nQuestion:",)}, "one", "stop"),
        ("one<|end|>two", {}, "one", "stop"),
        ("one<|user|>two", {"stop": ("<|user|>",)}, "one", "stop"),
    ],
)
def test_an_answer_ends_at_its_stop(tokenizer, written, decoding, text, finish):
    output = scripted(tokenizer, written, writing("Q", max_tokens=40, **decoding))
    assert (output.text, output.finish) == (text, finish)
    assert (output.tokens_out < 40) == (finish == "stop")


PIECES = ["a", " the", " ", "\n", "北", "。", "😀", ":", "<think>", "</think>"]


@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join),
    st.lists(st.lists(st.sampled_from(PIECES[:8]), min_size=1, max_size=2).map("".join), max_size=3),
    st.booleans(),
)
def test_writing_ends_with_the_very_token_that_completes_a_stop(tokenizer, text, stops, first_line):
    request = writing("Q", max_tokens=99, stop=tuple(stops), first_line=first_line)
    tokens = tokenizer.hf_tokenizer(text, add_special_tokens=False).input_ids
    reached = (n for n in range(1, 99) if request.decoding.cut(tokenizer.hf_tokenizer.decode(tokens[:n]))[1])
    assert scripted(tokenizer, text, request).tokens_out == next(reached, 99)


def test_tokens_that_cannot_end_a_stop_are_not_decoded_again_and_again(tokenizer, monkeypatch):
    calls, decode = [], tokenizer.decode
    monkeypatch.setattr(
        tokenizer, "decode", lambda tokens, **options: calls.append(tokens) or decode(tokens, **options)
    )
    output = scripted(tokenizer, " the empire" * 500, writing("Q", max_tokens=1000, stop=("\n\n",)))
    assert output.tokens_out == 1000
    assert len(calls) < 20


def test_reasoning_that_the_prompt_opened_is_no_answer(tokenizer):
    request = writing("Q<think>\n", max_tokens=40, stop=("\n\n",))
    assert scripted(tokenizer, "a\n\nb</think>42\n\n", request).text == "42"
    assert scripted(tokenizer, "a\n\nb", request).text == ""


def test_an_answer_keeps_the_space_that_a_sentencepiece_decoder_would_drop():
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    from harness_adapters.local import PromptTokenizer

    backend = Tokenizer(models.WordLevel({"?": 0, "▁in": 1, "▁Paris": 2}, "?"))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer = PromptTokenizer(PreTrainedTokenizerFast(tokenizer_object=backend), 64, frozenset())
    assert tokenizer.decode_after(tokenizer.tokenize(["in"])["in"], [2]) == " Paris"
    assert " " in tokenizer.piece(2)


@pytest.mark.parametrize("family", ["llama", "mamba"])
def test_each_row_stops_on_its_own_at_either_end_token(tiny_model, copy_of, ask, plain, family):
    free = plain(tiny_model(family))
    prompts = [free.tokenizer(text).input_ids for text in PROMPTS]
    ends = [free.generate(prompts[0], 12)[2], free.generate(prompts[1], 12)[6]]
    folder = copy_of(
        {"generation_config.json": {"eos_token_id": [1, *ends], "pad_token_id": 1}}, family=family
    )
    reference = plain(folder)
    expected = [reference.generate(ids, 12) for ids in prompts]
    outputs = ask(LocalModel(str(folder)), *(writing(text, max_tokens=12) for text in PROMPTS))
    assert [output.tokens_out for output in outputs] == [len(each) for each in expected]
    assert len({len(each) for each in expected}) > 2
    assert outputs[0].text == reference.tokenizer.decode(expected[0][:-1], skip_special_tokens=True)
    assert (outputs[0].finish, outputs[1].finish) == ("stop", "stop")


@pytest.mark.parametrize("family", ["llama", "bloom"])
def test_a_checkpoints_own_sampling_settings_do_not_change_greedy_text(tiny_model, copy_of, ask, family):
    settings = {"do_sample": True, "temperature": 2.0, "repetition_penalty": 5.0}
    requests = [writing(text, max_tokens=12) for text in PROMPTS]
    changed = LocalModel(str(copy_of({"generation_config.json": settings}, family=family)))
    assert ask(changed, *requests) == ask(LocalModel(str(tiny_model(family))), *requests)


def test_four_samples_of_one_prompt_differ_and_come_again(tiny_model, ask):
    model = LocalModel(str(tiny_model()))
    requests = [writing("Once", max_tokens=10, temperature=1.0, sample=number) for number in range(4)]
    outputs = ask(model, *requests)
    assert len({output.text for output in outputs}) == 4
    assert ask(model, *requests[::-1]) == outputs[::-1]


def test_a_budget_larger_than_the_window_is_refused_before_the_weights_are_read(cli, copy_of):
    folder = copy_of(max_position_embeddings=64)
    (folder / "model.safetensors").write_bytes(b"never read")
    done = cli("eval", "--task", "askhist_cloze", "--limit", 1, "--model", folder, "-T", "max_tokens=100")
    assert done.status == 2
    assert re.search(r"100 tokens .* 64\. .*max_tokens", done.err)


def test_a_preview_shows_the_chat_prompt_with_its_reply_begun(tiny_model):
    request = Generate("", Prompt("Who won?", "It was"))
    [output] = LocalModel(str(tiny_model(chat=True))).preview([request])
    assert output.prompt == "<s><|user|>\nWho won?<|end|>\n<|assistant|>\nIt was"


def test_a_template_gets_the_thinking_option_and_no_date_that_changes(copy_of):
    folder = copy_of(chat=True)
    (folder / "chat_template.jinja").write_text("{{ enable_thinking }} {{ strftime_now('%F') }}")
    [output] = LocalModel(str(folder), thinking=False).preview([Generate("", Prompt("Q"))])
    assert output.prompt == "False 2025-01-01"
