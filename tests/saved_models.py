"""Tiny models saved as other tools save them: quantized, in GGUF, or multimodal."""

import json

import pytest
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

NF4 = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_use_double_quant": True}


def saved(hf_model, folder, tokenizer_from):
    hf_model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(tokenizer_from).save_pretrained(folder)
    return folder


def in_16_bits(folder, to, dtype="bfloat16"):
    return saved(AutoModelForCausalLM.from_pretrained(folder, dtype=dtype), to, folder)


def with_bitsandbytes(folder, **settings):
    config = {"quantization_config": transformers.BitsAndBytesConfig(**settings)} if settings else {}
    hf_model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32", device_map="cpu", **config)
    for layer in hf_model.modules():
        # With those instructions bitsandbytes would compute in bfloat16.
        layer.support_avx512bf16_for_cpu = False
    return hf_model


@pytest.fixture(scope="module")
def wide(tiny_model):
    return tiny_model(hidden_size=64, intermediate_size=128, head_dim=16)


@pytest.fixture(scope="module")
def nf4(wide, tmp_path_factory):
    return saved(with_bitsandbytes(wide, **NF4), tmp_path_factory.mktemp("nf4"), wide)


def write_gguf(folder, file):
    """A Llama in llama.cpp's layout with 8-bit weights. Returns the model with its weights rounded alike."""
    import gguf

    hf_model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    config, writer = hf_model.config, gguf.GGUFWriter(file, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    rope = config.rope_parameters
    if rope["rope_type"] == "llama3":
        unscaled = rope["rope_theta"] ** -(torch.arange(0, config.head_dim, 2) / config.head_dim)
        writer.add_tensor("rope_freqs.weight", (unscaled / hf_model.model.rotary_emb.inv_freq).numpy())
    elif rope["rope_type"] != "default":
        writer.add_rope_scaling_type(gguf.RopeScalingType(rope["rope_type"]))
        writer.add_rope_scaling_factor(rope["factor"])
        writer.add_rope_scaling_orig_ctx_len(512)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(len(tokenizer))))
    writer.add_token_types(
        [3 if id_ in tokenizer.added_tokens_decoder else 1 for id_ in range(len(tokenizer))]
    )
    merges = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["model"]["merges"]
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_add_bos_token(True)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    names, kind = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 2), gguf.GGMLQuantizationType.Q8_0
    for name, weight in hf_model.state_dict().items():
        theirs, array = names.get_name(name, [".weight"]), weight.numpy().copy()
        if array.ndim == 1:
            writer.add_tensor(theirs, array)
            continue
        weight.copy_(torch.from_numpy(gguf.dequantize(gguf.quantize(array, kind), kind)))
        if "q_proj" in name or "k_proj" in name:
            array = (
                array.reshape(-1, 2, config.head_dim // 2, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
            )
        writer.add_tensor(theirs, gguf.quantize(array, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return hf_model, tokenizer


def multimodal(kind, tiny_model, folder):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    text = sizes | {"vocab_size": 400, "num_hidden_layers": 2, "num_key_value_heads": 2, "head_dim": 16}
    text |= {"initializer_range": 0.2, "pad_token_id": None}
    vision = sizes | {"num_hidden_layers": 1, "image_size": 28, "patch_size": 14}
    if kind == "qwen3_5":
        text["layer_types"] = ["linear_attention", "full_attention"]
        text |= dict.fromkeys(["linear_num_key_heads", "linear_num_value_heads"], 2)
        text |= dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim"], 8)
        vision = {
            "depth": 1,
            "hidden_size": 32,
            "intermediate_size": 32,
            "num_heads": 2,
            "out_hidden_size": 32,
        }
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, text_config=text, vision_config=vision)
    return saved(AutoModelForImageTextToText.from_config(config), folder, tiny_model())
