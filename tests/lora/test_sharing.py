"""Contestants on one base load it once, and none leaves a trace in it."""

import gc
import itertools
import shutil
import weakref

import pytest
import torch
from lora_adapters import TEXTS

from harness import InputError, Logprobs, Prompt, open_model


@pytest.fixture
def loads(monkeypatch):
    """Weak references to the networks that are read from disk."""
    from harness_adapters.local import loading

    gc.collect()
    load, loaded = loading.load_hf_model, []

    def watched(*arguments, **options):
        hf_model = load(*arguments, **options)
        loaded.append(weakref.ref(hf_model))
        return hf_model

    monkeypatch.setattr(loading, "load_hf_model", watched)
    return loaded


def alive(loads):
    gc.collect()
    return [each() is not None for each in loads]


def add_token(hf_model, tokenizer):
    tokenizer.add_tokens("<|new|>")
    hf_model.resize_token_embeddings(len(tokenizer), mean_resizing=False)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_each_result_equals_its_own_separate_run_in_any_order(lora, logprobs, tiny_model, loads, dtype):
    base = tiny_model(tie_word_embeddings=True)
    resized = lora("a", base, prepare=add_token, use_dora=True, modules_to_save=["norm"]).folder
    on_the_head = lora("b", base, seed=1, target_modules=["lm_head", "q_proj"]).folder
    alone = {each: logprobs(open_model(each, dtype=dtype)) for each in (base, resized, on_the_head)}
    assert len({tuple(each) for each in alone.values()}) == 3
    for order in itertools.permutations(alone):
        loads.clear()
        models = [open_model(each, dtype=dtype) for each in (*order, base)]
        assert [logprobs(each) for each in models] == [alone[each] for each in (*order, base)]
        assert len(loads) == 1


def test_the_base_comes_back_bit_for_bit_even_after_an_adapter_fails(lora, logprobs, tiny_model, loads):
    from safetensors.torch import load_file

    pissa = lora("a", target_modules=["q_proj"], init_lora_weights="olora", modules_to_save=["lm_head"])
    misfit = lora("b", tiny_model(num_hidden_layers=3))
    models = [open_model(each, base=tiny_model()) for each in (pissa.folder, misfit.folder, tiny_model())]
    logprobs(models[0])
    with pytest.raises(InputError):
        models[1].load()
    weights = models[2].load_hf_model().state_dict()
    assert len(loads) == 1
    assert all(
        weights[name].cpu().equal(each)
        for name, each in load_file(tiny_model() / "model.safetensors").items()
    )


def test_one_base_is_held_at_most_and_only_while_it_is_needed(lora, logprobs, tiny_model, loads):
    specs = [tiny_model(), tiny_model(seed=1), lora("a", tiny_model(seed=1)).folder, lora("b").folder]
    models = [open_model(each) for each in specs]
    logprobs(models[0])
    assert alive(loads) == [True]
    logprobs(models[1])
    assert alive(loads) == [False, True]
    # The runner only closes a contestant whose outputs are all stored.
    models[2].close()
    assert alive(loads) == [False, False]
    logprobs(models[3])
    assert alive(loads) == [False, False, False]


def test_a_closed_adapter_frees_its_weights_at_once(lora, logprobs, tiny_model):
    """A GPU has no room to wait for the cycle collector."""
    models = [open_model(each) for each in (lora().folder, tiny_model())]
    gc.disable()
    try:
        weights = [weakref.ref(each) for each in models[0].engine.release().parameters()]
        logprobs(models[0])
        assert not any(each() is not None for each in weights)
    finally:
        gc.enable()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_holds_one_model_of_a_sweep_and_then_none(lora, logprobs, tiny_model):
    base = tiny_model(vocab_size=100_000)
    size = (base / "model.safetensors").stat().st_size
    specs = [base, lora("a", base).folder, lora("b", base, seed=1).folder]
    logprobs(open_model(base))  # The first pass leaves the matrix library's workspace.
    gc.collect()
    before = torch.cuda.memory_allocated()
    for model in [open_model(each) for each in specs]:
        hf_model = model.load_hf_model()
        assert 0.9 * size < torch.cuda.memory_allocated() - before < 1.5 * size
        del hf_model
        logprobs(model)
        assert torch.cuda.memory_allocated() - before < 0.1 * size


def test_a_held_base_is_not_used_once_its_files_have_changed(logprobs, tiny_model, tmp_path):
    base = shutil.copytree(tiny_model(), tmp_path / "base")
    first, second = open_model(base), open_model(base)
    logprobs(first)
    (base / "model.safetensors").unlink()
    shutil.copy(tiny_model(seed=1) / "model.safetensors", base)
    assert logprobs(second) == logprobs(open_model(tiny_model(seed=1)))


def test_a_command_loads_the_base_once_for_all_its_adapters(lora, evaluate, loads):
    done = evaluate("--model", lora("a").folder, lora("b", seed=1).folder, "--with-base")
    assert (done.status, len(done.json["runs"])) == (0, 3)
    assert alive(loads) == [False]


def test_models_that_take_turns_without_closing_score_as_they_do_alone(lora, logprobs, tiny_model, loads):
    specs = [tiny_model(), lora("a").folder, lora("b", seed=1).folder]
    alone = [logprobs(open_model(each)) for each in specs]
    loads.clear()
    models, request = (
        [open_model(each) for each in specs],
        Logprobs("1", Prompt(), tuple(TEXTS), rolling=True),
    )
    assert [list(next(model.answer([request]))[1].logprobs) for model in models * 2] == alone * 2
    assert len(loads) == 1
