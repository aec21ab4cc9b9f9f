"""Checkpoints as people really have them: quantized, multimodal, or in other formats."""

import base64
import json
import shutil
import sys

import pytest
import torch
import transformers
from lora_adapters import TEXTS, logprobs, lora, plain_logprobs  # noqa: F401
from safetensors.torch import load_file, save_file
from saved_models import NF4, in_16_bits, multimodal, nf4, saved, wide, with_bitsandbytes, write_gguf  # noqa: F401
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

from harness import Decoding, Generate, InputError, Prompt, open_model
from harness.store import Lineage, Parent, write_lineage
from harness_adapters.local import checkpoint

# ruff: noqa: F811


@pytest.mark.parametrize("config", [{}, {"use_dora": True}, {"modules_to_save": ["lm_head"]}], ids=str)
def test_an_adapter_on_a_bitsandbytes_base_scores_as_peft_does(lora, logprobs, nf4, config):
    adapter = lora(base=nf4, on=with_bitsandbytes(nf4), **config)
    assert logprobs(open_model(adapter.folder)) == pytest.approx(adapter.expected, abs=2e-3)


def test_a_qlora_adapter_saves_as_an_ordinary_merged_model(lora, logprobs, nf4, tmp_path):
    adapter = lora(base=nf4, on=with_bitsandbytes(nf4))
    merged = saved(open_model(adapter.folder).load_hf_model(), tmp_path / "merged", nf4)
    assert not checkpoint.quantization(merged)
    assert logprobs(open_model(merged)) == pytest.approx(adapter.expected, abs=2e-3)


def test_layers_that_stay_quantized_take_an_adapter_beside_them(lora, plain_logprobs, nf4):
    adapter = lora(base=nf4, on=with_bitsandbytes(nf4))
    hf_model = open_model(adapter.folder, device="cpu").load_hf_model(keep_quantized=True)
    assert type(hf_model.model.layers[0].mlp.up_proj).__name__ == "Linear4bit"
    assert plain_logprobs(hf_model.train(), adapter.tokenizer) == pytest.approx(adapter.expected, abs=0.5)


def test_with_base_runs_the_bitsandbytes_base(lora, logprobs, plain_logprobs, nf4, wide, cli):
    adapter = lora(base=nf4, on=with_bitsandbytes(nf4))
    task = ("--task", "askhist_cloze", "--first", 2, "-T", "max_tokens=2", "--json")
    done = cli("eval", *task, "--model", adapter.folder, "--with-base")
    assert [run["model"] for run in done.json["runs"]] == [str(nf4), str(adapter.folder)]
    found = logprobs(open_model(nf4))
    assert found == pytest.approx(plain_logprobs(with_bitsandbytes(nf4), adapter.tokenizer), abs=2e-3)
    assert found != pytest.approx(logprobs(open_model(wide)), abs=0.1)


def test_an_adapter_that_was_trained_in_4_bits_runs_on_the_same_4_bit_base(lora, logprobs, wide):
    adapter = lora(base=wide, on=with_bitsandbytes(wide, **NF4))
    lineage = Lineage("sft", Parent(str(wide), {}), (), {"load_in_4bit": True}, 0, "f", series="adapter")
    write_lineage(adapter.folder, lineage)
    assert logprobs(open_model(adapter.folder)) == pytest.approx(adapter.expected, abs=2e-3)
    assert logprobs(open_model(adapter.folder, load_in_4bit=False)) != pytest.approx(
        adapter.expected, abs=0.1
    )


@pytest.mark.parametrize("is_large", [False, True])
def test_a_bitsandbytes_model_that_was_saved_in_bfloat16_runs_in_float32(
    logprobs, wide, nf4, tmp_path, request, is_large
):
    expected = logprobs(open_model(nf4))
    if is_large:
        request.getfixturevalue("large")
    config = transformers.BitsAndBytesConfig(**NF4)
    half = AutoModelForCausalLM.from_pretrained(wide, quantization_config=config, dtype="bfloat16")
    folder = saved(half, tmp_path / "half", wide)
    assert logprobs(open_model(folder, dtype="float32")) == pytest.approx(expected, rel=0.05)


def test_a_bitsandbytes_model_in_8_bits_is_near_its_original(logprobs, wide, tmp_path):
    folder = saved(with_bitsandbytes(wide, load_in_8bit=True), tmp_path / "int8", wide)
    assert logprobs(open_model(folder)) == pytest.approx(logprobs(open_model(wide)), rel=0.02)


@pytest.mark.parametrize("activations", [False, True])
def test_a_compressed_tensors_model_scores_as_in_transformers(
    logprobs, plain_logprobs, lora, wide, tmp_path, activations, request
):
    from compressed_tensors import ModelCompressor
    from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config

    hf_model = AutoModelForCausalLM.from_pretrained(wide)
    scheme = {"targets": ["Linear"], "weights": {"num_bits": 8 if activations else 4, "strategy": "channel"}}
    if activations:
        scheme["input_activations"] = {"num_bits": 8, "strategy": "token", "dynamic": True}
    apply_quantization_config(hf_model, QuantizationConfig(config_groups={"all": scheme}, ignore=["lm_head"]))
    for layer in hf_model.modules():
        if hasattr(layer, "weight_scale"):
            layer.weight_scale.data = layer.weight.abs().amax(1, keepdim=True) / (127 if activations else 7)
    compressor = ModelCompressor.from_pretrained_model(hf_model)
    compressor.compress_model(hf_model)
    compressor.update_config(saved(hf_model, tmp_path, wide))
    expected = plain_logprobs(
        AutoModelForCausalLM.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(wide)
    )
    model = open_model(tmp_path)
    assert model.engine.shares_prefixes
    # A rounding error can tip an activation over to the next 8-bit step.
    assert logprobs(model) == pytest.approx(expected, abs=0.015 if activations else 2e-3)
    assert expected != pytest.approx(logprobs(open_model(wide)), abs=0.02)
    request.getfixturevalue("large")
    dense = (
        {} if activations else {"quantization_config": transformers.CompressedTensorsConfig(dequantize=True)}
    )
    adapter = lora(base=tmp_path, on=AutoModelForCausalLM.from_pretrained(tmp_path, **dense))
    assert logprobs(open_model(adapter.folder)) == pytest.approx(adapter.expected, rel=5e-3)
    if activations:
        with pytest.raises(InputError, match="can't be merged"):
            open_model(adapter.folder).load_hf_model()
    else:
        assert not checkpoint.quantization(
            saved(open_model(adapter.folder).load_hf_model(), tmp_path / "m", wide)
        )


@pytest.mark.parametrize(
    "rope",
    [
        {"rope_type": "default"},
        {"rope_type": "linear", "factor": 4.0},
        {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 512},
        {
            "rope_type": "llama3",
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        },
    ],
    ids=lambda rope: rope["rope_type"],
)
def test_a_gguf_file_runs_with_its_own_tokenizer_and_rope_scaling(logprobs, plain_logprobs, copy_of, rope):
    file = copy_of(family="gpt2") / "model.gguf"
    scaled = {"config.json": {"rope_parameters": rope | {"rope_theta": 1e4}}}
    folder = copy_of(scaled, name="original", hidden_size=64, intermediate_size=128, head_dim=16)
    expected = plain_logprobs(*write_gguf(folder, file))
    model = open_model(file)
    [raw] = model.preview([Generate("", Prompt.raw("?"))])
    assert raw.tokens_in == 2
    assert model.engine.shares_prefixes
    assert logprobs(model) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("kind", ["qwen3_5", "mistral3", "gemma3"])
def test_a_multimodal_model_and_an_adapter_trained_on_the_whole_of_it_run(
    lora, logprobs, plain_logprobs, tiny_model, tmp_path, kind
):
    base = multimodal(kind, tiny_model, tmp_path / "base")
    load = AutoModelForImageTextToText.from_pretrained
    adapter = lora(base=base, on=load(base))
    assert logprobs(open_model(base)) == pytest.approx(
        plain_logprobs(load(base), adapter.tokenizer), abs=2e-3
    )
    model = open_model(adapter.folder)
    assert model.engine.shares_prefixes == (kind != "qwen3_5")
    [(_, output)] = model.answer([Generate("", Prompt.raw(TEXTS[0]), Decoding(max_tokens=3))])
    tokens = adapter.tokenizer(TEXTS[0], return_tensors="pt").input_ids
    written = adapter.hf_model.generate(input_ids=tokens, max_new_tokens=3, do_sample=False)[0, -3:]
    assert output.text == adapter.tokenizer.decode(written, skip_special_tokens=True)
    assert logprobs(model) == pytest.approx(adapter.expected, abs=2e-3)


def test_an_adapter_with_an_older_transformers_names_for_a_multimodal_model_runs(
    lora, logprobs, tiny_model, tmp_path
):
    base = multimodal("gemma3", tiny_model, tmp_path / "base")
    adapter = lora(base=base, on=AutoModelForImageTextToText.from_pretrained(base), target_modules=["q_proj"])
    file = adapter.folder / "adapter_model.safetensors"
    weights = {name: each.clone() for name, each in load_file(file).items() if "vision" not in name}
    save_file(
        {name.replace("model.language_model", "language_model.model"): w for name, w in weights.items()}, file
    )
    assert logprobs(open_model(adapter.folder)) == pytest.approx(adapter.expected, abs=2e-3)


def test_a_mistral_folder_with_only_tekken_json_runs(copy_of, ask):
    folder = copy_of(family="mistral")
    for file in folder.glob("tokenizer*"):
        file.unlink()
    special = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]", "<pad>"]
    pieces = [bytes([byte]) for byte in range(256)] + [b"Wh", b"Who"]
    tekken = {
        "config": {
            "pattern": r"\w+|\W",
            "default_vocab_size": 264,
            "default_num_special_tokens": 6,
            "version": "v7",
        },
        "vocab": [
            {"rank": n, "token_bytes": base64.b64encode(each).decode()} for n, each in enumerate(pieces)
        ],
        "special_tokens": [
            {"rank": n, "token_str": each, "is_control": True} for n, each in enumerate(special)
        ],
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))
    (folder / "chat_template.jinja").write_text("{{ bos_token }}[INST]{{ messages[0].content }}[/INST]")
    requests = [Generate("", each, Decoding(max_tokens=2)) for each in (Prompt("Who?"), Prompt.raw("Who?"))]
    output, raw = ask(open_model(folder), *requests)
    assert raw.tokens_in == 3
    assert (output.prompt, output.tokens_in) == ("<s>[INST]Who?[/INST]", 5)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("pickled", [False, True])
def test_a_dtype_that_the_configuration_does_not_state_is_read_from_the_weights(
    tiny_model, tmp_path, dtype, pickled
):
    folder = in_16_bits(tiny_model(), tmp_path, dtype)
    config = json.loads((folder / "config.json").read_text())
    del config["dtype"]
    (folder / "config.json").write_text(json.dumps(config))
    if pickled:
        torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
        (folder / "model.safetensors").unlink()
    assert checkpoint.saved_dtype(folder) == dtype


def test_a_cpu_with_bfloat16_instructions_keeps_only_a_bfloat16_checkpoints_precision(
    tiny_model, tmp_path, monkeypatch
):
    monkeypatch.setattr("harness.devices._cpu_has_bfloat16", lambda: True)
    folders = [in_16_bits(tiny_model(), tmp_path / each, each) for each in ("bfloat16", "float16", "float32")]
    assert [open_model(each, device="cpu").dtype for each in folders] == ["bfloat16", "float32", "float32"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"adapter_config.json": '{"fine_tune_type": "lora"}', "adapters.safetensors": ""},
            "MLX adapter.*mlx_lm.fuse",
        ),
        ({"pytorch_model_fsdp_0/__0_0.distcp": ""}, "FSDP shards.*accelerate merge-weights"),
        ({"config.json": "{}", "global_step5/mp_rank_00_model_states.pt": ""}, "ZeRO shards.*zero_to_fp32"),
        ({"config.json": "{}", "model.Q8_0.gguf": ""}, "Name the file itself"),
        (
            {"config.json": '{"quantization": {"bits": 4, "group_size": 64}}', "model.safetensors": ""},
            "quantized by MLX",
        ),
    ],
)
def test_another_tools_format_is_named_with_its_fix(tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        open_model(tmp_path)


def test_tensors_that_zero_3_left_empty_are_named(lora):
    file = lora().folder / "adapter_model.safetensors"
    save_file({name: torch.empty(0) for name in load_file(file)}, file)
    with pytest.raises(InputError, match="ZeRO-3 or FSDP without gathering"):
        open_model(file.parent).load()


def test_a_missing_quantization_package_is_named(nf4, copy_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "bitsandbytes", None)
    with pytest.raises(InputError, match=r"needs bitsandbytes.*\[quantized\]"):
        open_model(nf4).load()
    awq = copy_of({"config.json": {"quantization_config": {"quant_method": "awq", "bits": 4}}})
    with pytest.raises(InputError, match=r"pip install.*Install the package"):
        open_model(awq).load()


def test_a_hub_models_commit_is_recorded(tiny_model, tmp_path, monkeypatch):
    commit, repository = "0123456789" * 4, tmp_path / "models--someone--tiny"
    shutil.copytree(tiny_model(), repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    on_hub, here = open_model("someone/tiny").profile(), open_model(tiny_model()).profile()
    assert (on_hub.revision, on_hub.settings["revision"], here.revision) == (commit, commit, "")
    assert on_hub.weights == here.weights
