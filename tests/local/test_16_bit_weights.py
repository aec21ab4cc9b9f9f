"""Large checkpoints, whose weights stay in 16 bits while the arithmetic is in float32."""

import sys

import pytest
import torch
from lora_adapters import TEXTS, logprobs, lora, plain_logprobs  # noqa: F401
from safetensors.torch import load_file, save_file
from saved_models import in_16_bits, multimodal, nf4, saved, wide, with_bitsandbytes, write_gguf  # noqa: F401
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

from harness import Decoding, Generate, Prompt, open_model
from harness_adapters.engine import fbgemm
from harness_adapters.engine.upcast import UpcastWeight

# ruff: noqa: F811


def test_a_large_gguf_file_is_held_in_16_bits(large, logprobs, plain_logprobs, wide, tmp_path):
    expected = plain_logprobs(*write_gguf(wide, tmp_path / "model.gguf"))
    model = open_model(tmp_path / "model.gguf", device="cpu")
    assert model.engine._hf_model.lm_head.weight.stored.dtype == torch.float16
    assert logprobs(model) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("has_fbgemm", [True, False])
@pytest.mark.parametrize("family", ["llama", "gemma", "gpt2", "gpt_neox", "mamba"])
def test_weights_that_stay_in_16_bits_give_float32s_results(
    large, plain, ask, logprobs, plain_logprobs, tiny_model, tmp_path, monkeypatch, family, has_fbgemm
):
    if not has_fbgemm:
        monkeypatch.setattr(fbgemm, "is_available", lambda: False)
    folder = in_16_bits(tiny_model(family), tmp_path, "float16" if family == "gpt2" else "bfloat16")
    model, reference = open_model(folder, device="cpu"), plain(folder)
    reference.hf_model.config._attn_implementation = "eager"
    matrices = [each for each in model.engine._hf_model.parameters() if each.ndim > 1]
    assert all(isinstance(each, UpcastWeight) and each.stored.element_size() == 2 for each in matrices)
    assert model.engine.shares_prefixes == (family != "mamba")
    packed = "forward" in vars(model.engine._hf_model.get_output_embeddings())
    assert packed == (sys.platform == "linux" and fbgemm.is_available())
    [output] = ask(model, Generate("", Prompt.raw(TEXTS[0]), Decoding(max_tokens=6)))
    written = reference.generate(reference.tokenizer(TEXTS[0]).input_ids, 6)
    assert output.text == reference.tokenizer.decode(written, skip_special_tokens=True)
    texts = [*TEXTS, "?" * 300]
    expected = plain_logprobs(reference.hf_model, reference.tokenizer, texts)
    assert logprobs(model, texts) == pytest.approx(expected, abs=2e-3)


def test_a_mixture_of_experts_stays_in_16_bits_too(
    large, logprobs, plain_logprobs, plain, tiny_model, tmp_path
):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 8}
    config = AutoConfig.for_model(
        "mixtral", vocab_size=400, num_local_experts=4, initializer_range=0.2, **sizes
    )
    folder = saved(AutoModelForCausalLM.from_config(config, dtype="bfloat16"), tmp_path, tiny_model())
    model, reference = open_model(folder, device="cpu"), plain(folder)
    assert all(
        isinstance(each, UpcastWeight) for each in model.engine._hf_model.parameters() if each.ndim > 1
    )
    assert logprobs(model) == pytest.approx(plain_logprobs(reference.hf_model, reference.tokenizer), abs=2e-3)


@pytest.mark.parametrize("kind", ["qwen3_5", "gemma3"])
def test_a_multimodal_model_with_some_float32_weights_stays_in_16_bits(
    large, lora, logprobs, tiny_model, tmp_path, kind
):
    base = multimodal(kind, tiny_model, tmp_path / "base")
    file = base / "model.safetensors"
    save_file(
        {name: each.bfloat16() if each.ndim > 1 else each + 1e-3 for name, each in load_file(file).items()},
        file,
    )
    adapter = lora(base=base, on=AutoModelForImageTextToText.from_pretrained(base, dtype="float32"))
    model = open_model(adapter.folder, device="cpu")
    assert isinstance(model.engine._hf_model.get_input_embeddings().weight, UpcastWeight)
    assert logprobs(model) == pytest.approx(adapter.expected, abs=2e-3)


def add_token(hf_model, tokenizer):
    tokenizer.add_tokens("<|new|>")
    hf_model.resize_token_embeddings(len(tokenizer), mean_resizing=False)


def test_a_sweep_of_adapters_on_16_bit_weights_scores_as_peft_does(
    large, lora, logprobs, tiny_model, tmp_path
):
    base = in_16_bits(tiny_model(tie_word_embeddings=True), tmp_path / "base")
    configs = [
        {"use_rslora": True},
        {"use_dora": True},
        {"modules_to_save": ["lm_head", "norm"]},
        {"target_modules": ["embed_tokens", "lm_head", "q_proj"]},
        {"trainable_token_indices": [260, 261]},
        {"prepare": add_token},
        {},
    ]
    adapters = [
        lora(str(n), base, seed=n, on=AutoModelForCausalLM.from_pretrained(base, dtype="float32"), **config)
        for n, config in enumerate(configs)
    ]
    models = [open_model(each.folder, device="cpu") for each in adapters]
    assert isinstance(models[0].engine._hf_model.model.layers[0].mlp.up_proj.weight, UpcastWeight)
    for model, adapter in zip(models, adapters, strict=True):
        assert logprobs(model) == pytest.approx(adapter.expected, abs=2e-3)


def test_a_large_bitsandbytes_base_is_held_in_16_bits(large, lora, logprobs, nf4):
    adapter = lora(base=nf4, on=with_bitsandbytes(nf4))
    model = open_model(adapter.folder, device="cpu")
    assert model.engine._hf_model.model.layers[0].mlp.up_proj.weight.stored.element_size() == 2
    assert logprobs(model) == pytest.approx(adapter.expected, rel=1e-3)
