"""A transformers or peft model in memory is evaluated as its saved copy is, and handed back unchanged."""

import pytest
import torch
from lora_adapters import logprobs, lora  # noqa: F401
from transformers import AutoModelForCausalLM, AutoTokenizer

import harness
from harness import Decoding, Generate, InputError, Prompt, open_model

# ruff: noqa: F811

ROWS = [{"question": question, "expected": "Paris"} for question in ("Who won?", "What is the capital?")]


def state_of(model):
    modules = [
        (dict(vars(each)), dict(each._buffers), len(each._forward_hooks), len(each._forward_pre_hooks))
        for each in model.modules()
    ]
    identities = [
        [{name: id(value) for name, value in part.items()} for part in each[:2]] for each in modules
    ]
    weights = [(id(each), each.requires_grad, each.dtype, each.tolist()) for each in model.parameters()]
    settings = model.config.to_dict(), model.config._attn_implementation, model.generation_config.to_dict()
    return identities, [each[2:] for each in modules], weights, settings, torch.get_rng_state().tolist()


def evaluate(model, tmp_path, **options):
    return harness.evaluate(
        "short_qa", model, data=ROWS, task_options={"max_tokens": 4}, model_options=options, runs=tmp_path
    )


@pytest.mark.parametrize("family", ["llama", "phi3", "mamba"])
def test_it_answers_as_its_folder_does_and_comes_back_unchanged(tiny_model, ask, family):
    model = AutoModelForCausalLM.from_pretrained(tiny_model(family)).train()
    model.get_input_embeddings().eval().requires_grad_(False)
    model.generation_config.repetition_penalty = 2.0
    requests = [Generate("", Prompt.raw(text), Decoding(max_tokens=4)) for text in ("Who?", "?" * 50)]
    expected, before = ask(open_model(tiny_model(family)), *requests), state_of(model)
    assert ask(open_model(model), *requests) == expected
    assert state_of(model) == before


def test_a_peft_model_in_the_middle_of_training_scores_as_it_is_and_trains_on(lora, logprobs):
    adapter = lora(lora_dropout=0.5)
    model = adapter.hf_model.train()
    model.gradient_checkpointing_enable()
    model.enable_input_require_grads()
    before = state_of(model)
    assert logprobs(open_model(model, tokenizer=adapter.tokenizer)) == pytest.approx(
        adapter.expected, abs=2e-3
    )
    assert state_of(model) == before
    tokens = torch.arange(5, 20)[None]
    model(input_ids=tokens, labels=tokens, use_cache=False).loss.backward()
    assert all(each.grad is not None for each in model.parameters() if each.requires_grad)


def test_it_comes_back_unchanged_after_an_error_or_halfway(tiny_model, ask):
    model = AutoModelForCausalLM.from_pretrained(tiny_model()).train()
    opened, request = open_model(model), Generate("", Prompt.raw("Who?"), Decoding(max_tokens=2))
    before = state_of(model)
    results = opened.answer([request, request])
    next(results)
    opened.close()
    assert state_of(model) == before

    def interrupt(_, inputs):
        if inputs[0].shape[1] == 1:
            raise KeyboardInterrupt

    with model.model.layers[1].register_forward_pre_hook(interrupt), pytest.raises(KeyboardInterrupt):
        ask(opened, request)
    assert state_of(model) == before


def test_outputs_are_reused_only_while_the_model_computes_the_same(lora, tmp_path):
    adapter = lora()
    model = adapter.hf_model

    def fingerprint():
        return evaluate(model, tmp_path, tokenizer=adapter.tokenizer)[0].manifest.model.fingerprint

    seen = [fingerprint()]
    adapter.tokenizer(["a", "b c"], truncation=True, max_length=1)
    assert fingerprint() == seen[0]
    with model.disable_adapter():
        seen.append(fingerprint())
    next(each for each in model.parameters() if each.requires_grad).data[0, 0] += 1e-3
    seen.append(fingerprint())
    adapter.tokenizer.chat_template = "{{ messages[0].content }}"
    seen.append(fingerprint())
    assert len(set(seen)) == 4


def test_a_model_that_cannot_run_is_refused_with_the_cause(tiny_model):
    loaded = AutoModelForCausalLM.from_pretrained(tiny_model())
    with pytest.raises(InputError, match="no language-model head"):
        open_model(loaded.model, tokenizer=AutoTokenizer.from_pretrained(tiny_model()))
    with pytest.raises(InputError, match="in memory in float32"):
        open_model(loaded, dtype="bfloat16")
    loaded.config.name_or_path = ""
    with pytest.raises(InputError, match="needs its tokenizer"):
        open_model(loaded)


def test_outputs_of_a_model_with_the_callers_hook_are_never_reused(tiny_model):
    model = AutoModelForCausalLM.from_pretrained(tiny_model())
    model.enable_input_require_grads()
    unhooked = open_model(model).identity()
    assert open_model(model).identity() == unhooked
    model.model.norm.register_forward_hook(lambda _, __, hidden: -hidden)
    assert unhooked != open_model(model).identity() != open_model(model).identity()


def test_with_base_runs_a_peft_model_with_its_adapter_turned_off(lora, tiny_model, tmp_path):
    model = lora(modules_to_save=["lm_head"]).hf_model
    before = state_of(model)
    options = {"task_options": {"max_tokens": 2}, "first": 2, "runs": tmp_path}
    base, tuned = harness.evaluate("askhist_cloze", model, with_base=True, **options)
    assert state_of(model) == before
    [saved] = harness.evaluate("askhist_cloze", tiny_model(), **options)
    found, changed, expected = (
        [item.scores["logprob"] for item in run.items()] for run in (base, tuned, saved)
    )
    assert found == pytest.approx(expected, abs=1e-3)
    assert changed != pytest.approx(expected, abs=0.1)
