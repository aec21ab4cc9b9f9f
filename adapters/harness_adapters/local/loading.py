"""Loads a checkpoint through transformers. What can't be loaded as it was saved is refused."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from harness import InputError
from harness.errors import require_extra
from harness_adapters.engine.upcast import DeferUpcast, UpcastWeight, upcast_on_use
from harness_adapters.local import checkpoint, gguf
from harness_adapters.local.tokenizer import PromptTokenizer

log = logging.getLogger(__name__)

_QUANTIZATION_PACKAGES = {"bitsandbytes": "bitsandbytes", "compressed-tensors": "compressed_tensors"}


@dataclass(frozen=True)
class LoadOptions:
    dtype: str
    trust_remote_code: bool = False
    multimodal: bool = False
    """Load the whole of a multimodal model, where transformers would take only its language model."""
    load_in_4bit: bool = False
    keep_quantized: bool = False
    """Keep quantized layers as they are. Otherwise they become ordinary ones where that is exact."""
    upcast_on_use: bool = False
    """Keep 16-bit weights as `UpcastWeight`s."""


def load_tokenizer(
    path: Path, tokenizer_path: Path, *, window: int | None, thinking: bool | None, trust_remote_code: bool
) -> PromptTokenizer:
    """The model's tokenizer with its context length and end tokens. The weights are not read."""
    with checkpoint.explain_load_errors(path):
        config = _config(path, trust_remote_code)
        has_settings = (path / "generation_config.json").is_file()
        generation_config = GenerationConfig.from_pretrained(path) if has_settings else None
    hf_tokenizer = load_hf_tokenizer(tokenizer_path, trust_remote_code)
    return PromptTokenizer.for_model(hf_tokenizer, config, generation_config, window, thinking)


def load_hf_tokenizer(path: Path, trust_remote_code: bool = False) -> Any:
    tekken, processor_template = path / "tekken.json", path / "chat_template.json"
    with checkpoint.explain_load_errors(path):
        if checkpoint.is_gguf(path):
            hf_tokenizer = gguf.from_pretrained(transformers.TokenizersBackend, path)
        elif tekken.is_file() and not (path / "tokenizer.json").is_file():
            from transformers.integrations.mistral import convert_tekken_tokenizer

            hf_tokenizer = convert_tekken_tokenizer(str(tekken))
            # Mistral's own tokenizer does, and the conversion leaves that out.
            hf_tokenizer.add_bos_token = True
        else:
            # With mistral-common installed, transformers would give its tokenizer, which takes no template.
            hf_tokenizer = AutoTokenizer.from_pretrained(
                path, trust_remote_code=trust_remote_code, mistral_format=False
            )
        # Older multimodal checkpoints keep their template with the processor.
        if not hf_tokenizer.chat_template and processor_template.is_file():
            hf_tokenizer.chat_template = checkpoint.read_settings(processor_template)["chat_template"]
    if tekken.is_file() and not hf_tokenizer.chat_template:
        log.warning(
            "%s has no chat template, so it gets plain text. For an instruct model, add its "
            "chat_template.jinja to the folder.",
            path,
        )
    return hf_tokenizer


def load_hf_model(path: Path, options: LoadOptions, device: str) -> torch.nn.Module:
    """The transformers model, with every weight from the checkpoint."""
    checkpoint.refuse_ungathered(checkpoint.weight_files(path)[0])
    quantization = checkpoint.quantization(path)
    if device == "cpu":
        # Memory taken by transformers' loading threads is not reused when the engine repacks the weights.
        os.environ.setdefault("HF_DEACTIVATE_ASYNC_LOAD", "1")
    with checkpoint.explain_load_errors(path), explain_out_of_memory(path, options.dtype):
        config = _config(path, options.trust_remote_code)
        arguments = _quantization_arguments(path, quantization, options)
        is_quantized = bool(quantization or arguments)
        # float16 rounds a dequantized weight far less than quantizing it did.
        dequantized = getattr(arguments.get("quantization_config"), "dequantize", False)
        in_float16 = options.upcast_on_use and dequantized
        # transformers' default attention can't cap scores, and some versions then leave the cap out.
        if getattr(config.get_text_config(), "attn_logit_softcapping", None):
            arguments["attn_implementation"] = "eager"
        if options.upcast_on_use:
            # The grouped kernels would upcast every expert for every pass.
            arguments["experts_implementation"] = "eager"
        if checkpoint.is_gguf(path):
            arguments["config"] = config
        with DeferUpcast() if options.upcast_on_use and not is_quantized else nullcontext():
            hf_model, report = _from_pretrained(
                # A quantized checkpoint lists its unquantized layers by their names in the whole model.
                auto_class(config, options.multimodal or bool(quantization)),
                path,
                dtype="float16" if in_float16 else options.dtype,
                device_map=None if device == "cpu" and not is_quantized else device,
                trust_remote_code=options.trust_remote_code,
                output_loading_info=True,
                **arguments,
            )
        _refuse_missing(path, sorted(report["missing_keys"]), quantization.get("quant_method"))
        if in_float16:
            upcast_on_use(hf_model)
        if checkpoint.is_gguf(path):
            gguf.restore_rope_frequencies(hf_model, path)
        if getattr(hf_model, "quantization_method", None) == "bitsandbytes" and not options.keep_quantized:
            _dequantize_bitsandbytes(hf_model, options)
            dequantized = True
        if dequantized:
            _cast_parameters(hf_model, getattr(torch, options.dtype))
    return hf_model


def _cast_parameters(hf_model: torch.nn.Module, dtype: torch.dtype) -> None:
    """transformers leaves a quantized checkpoint's other weights, such as embeddings, as they were saved."""
    for weight in hf_model.parameters():
        if weight.is_floating_point() and weight.dtype != dtype:
            weight.data = weight.data.to(dtype)


def _refuse_missing(path: Path, missing: Sequence[str], quantization_method: str | None) -> None:
    if not missing:
        return
    advice = "Save the whole model, with any LoRA adapter merged or in a folder of its own."
    if quantization_method:
        advice = f"transformers can't read its quantization ({quantization_method}). Try vllm:, or serve it."
    raise InputError(
        f"{path} lacks {len(missing)} of a language model's weights, such as {missing[0]}, "
        f"which would be random. {advice}"
    )


def auto_class(config: Any, multimodal: bool) -> Any:
    """Some multimodal models, such as Mistral 3, have no class for their language model alone."""
    has_causal_class = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    wanted = "text_config" in config.sub_configs and (multimodal or not has_causal_class)
    if wanted and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    return AutoModelForCausalLM


def refuse_other_models(config: Any, name: object) -> None:
    kind = (config.architectures or [config.model_type])[0]
    if config.is_encoder_decoder or kind.endswith(("MaskedLM", "Classification", "QuestionAnswering")):
        raise InputError(f"{name} holds a {kind}. Name a causal language model, such as GPT-2 or Llama.")


@contextmanager
def explain_out_of_memory(path: Path, dtype: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        smaller = (
            "--dtype bfloat16" if dtype == "float32" else "-M load_in_4bit=true, or vllm: on several GPUs"
        )
        raise InputError(f"{path} does not fit the GPU's free memory in {dtype}. Try {smaller}.") from error


def _from_pretrained(auto: Any, path: Path, **options: Any) -> Any:
    if checkpoint.is_gguf(path):
        return gguf.from_pretrained(auto, path, **options)
    return auto.from_pretrained(path, **options)


def _config(path: Path, trust_remote_code: bool) -> Any:
    if checkpoint.is_gguf(path):
        config = gguf.load_config(path)
    else:
        config = AutoConfig.from_pretrained(path, trust_remote_code=trust_remote_code)
    refuse_other_models(config, path)
    return config


def _quantization_arguments(
    path: Path, quantization: Mapping[str, Any], options: LoadOptions
) -> dict[str, Any]:
    method = quantization.get("quant_method")
    if method in _QUANTIZATION_PACKAGES:
        require_extra("quantized", _QUANTIZATION_PACKAGES[method])
    if checkpoint.is_gguf(path):
        # Otherwise transformers may download kernels for it from the hub.
        return {"quantization_config": transformers.GgufConfig(dequantize=True)}
    if method == "compressed-tensors" and not options.keep_quantized and _only_weights(quantization):
        return {"quantization_config": transformers.CompressedTensorsConfig(dequantize=True)}
    if options.load_in_4bit and not quantization:
        require_extra("quantized", "bitsandbytes")
        nf4 = transformers.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=options.dtype,
        )
        return {"quantization_config": nf4}
    return {}


def _only_weights(quantization: Mapping[str, Any]) -> bool:
    """Quantized activations are part of what an export loses, so such a model keeps its own layers."""
    groups = (quantization.get("config_groups") or {}).values()
    return not any(each.get("input_activations") or each.get("output_activations") for each in groups)


def _dequantize_bitsandbytes(hf_model: torch.nn.Module, options: LoadOptions) -> None:
    """transformers' own `dequantize` has no way to keep the results in 16 bits under a float32 model."""
    from bitsandbytes.nn import Linear4bit, Linear8bitLt
    from transformers.integrations.bitsandbytes import dequantize_bnb_weight

    for name in [
        name for name, each in hf_model.named_modules() if isinstance(each, Linear4bit | Linear8bitLt)
    ]:
        layer = hf_model.get_submodule(name)
        weight = dequantize_bnb_weight(layer.weight, getattr(layer, "state", None))
        if options.upcast_on_use:
            weight = UpcastWeight(weight if weight.element_size() == 2 else weight.half())
        plain = torch.nn.Linear(layer.in_features, layer.out_features, bias=False, device="meta")
        plain.weight = torch.nn.Parameter(weight.to(getattr(torch, options.dtype)))
        plain.bias = layer.bias
        hf_model.set_submodule(name, plain)
    hf_model.hf_quantizer.remove_quantization_config(hf_model)
    # peft and trl go by these.
    hf_model.is_loaded_in_4bit = hf_model.is_loaded_in_8bit = False
