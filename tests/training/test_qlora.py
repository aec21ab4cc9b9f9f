"""`--load-in-4bit`, against transformers, bitsandbytes and peft used directly."""

import math

import pytest
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

import harness
from harness import InputError, Logprobs, Prompt

OPTIONS = {"steps": 3, "checkpoints": 1, "learning_rate": 0.01, "dtype": "float32", "device": "cpu"}


@pytest.fixture
def base(tiny_model):
    """bitsandbytes quantizes in blocks of 64."""
    return tiny_model(hidden_size=64, intermediate_size=128, head_dim=16)


def in_4_bits(folder):
    config = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True)
    model = AutoModelForCausalLM.from_pretrained(folder, quantization_config=config, device_map="cpu")
    # In eval mode, some CPUs compute in bfloat16.
    return model.train()


def test_the_base_is_trained_in_4_bits_and_evaluated_on_the_same_weights(built, base, data, tmp_path):
    model = built("sft", base, data["sft"], load_in_4bit=True, **OPTIONS).model
    assert model.get_base_model().model.layers[0].mlp.up_proj.base_layer.weight.dtype == torch.uint8

    trained = harness.train("sft", base, data["sft"], tmp_path / "out", load_in_4bit=True, **OPTIONS)
    assert trained.lineage.losses[-1] < trained.lineage.losses[0]
    tuned = harness.open_model(trained.folder, device="cpu", dtype="float32")
    [(_, found)] = tuned.answer([Logprobs("", Prompt.raw("The capital of France is"), (" Paris",))])

    def log_probability(model):
        tokens = tuned.tokenizer.hf_tokenizer("The capital of France is Paris", return_tensors="pt").input_ids
        table = (
            PeftModel.from_pretrained(model, trained.folder).train()(tokens).logits[0, :-1].log_softmax(-1)
        )
        return table.gather(1, tokens[0, 1:, None])[-found.lengths[0] :].sum().item()

    assert found.logprobs[0] == pytest.approx(log_probability(in_4_bits(base)), abs=1e-3)
    assert found.logprobs[0] != pytest.approx(
        log_probability(AutoModelForCausalLM.from_pretrained(base)), abs=1e-2
    )


@pytest.mark.parametrize("saved_in_4_bits", [False, True])
def test_dpo_continues_a_qlora_adapter(base, data, tmp_path, monkeypatch, saved_in_4_bits):
    # On such a CPU, bitsandbytes repacks weights in eval mode, which the reference's pass runs in.
    monkeypatch.setattr("bitsandbytes.nn.modules.has_avx512bf16", lambda: True)
    if saved_in_4_bits:
        in_4_bits(base).save_pretrained(tmp_path / "nf4")
        harness.open_model(base).tokenizer.hf_tokenizer.save_pretrained(base := tmp_path / "nf4")
    sft = harness.train(
        "sft", base, data["sft"], tmp_path / "sft", load_in_4bit=not saved_in_4_bits, **OPTIONS
    )
    dpo = harness.train("dpo", sft.folder, data["dpo"], tmp_path / "dpo", **OPTIONS)
    assert dpo.lineage.losses[0] == pytest.approx(math.log(2), abs=1e-5)
    assert dpo.lineage.losses[-1] < 0.6
    request = Logprobs("", Prompt("Which city is 0?"), (" Paris", " No idea."))
    before, after = (next(iter(harness.open_model(each.folder).answer([request])))[1] for each in (sft, dpo))
    assert after.logprobs[0] - after.logprobs[1] > before.logprobs[0] - before.logprobs[1]


@pytest.mark.parametrize(
    "options", [{"load_in_4bit": True, "full": True}, {"model_options": {"load_in_4bit": True}}]
)
def test_4_bits_are_refused_where_the_output_would_be_wrong(base, data, tmp_path, options):
    with pytest.raises(InputError, match="--load-in-4bit"):
        harness.train("sft", base, data["sft"], tmp_path / "out", **options)
