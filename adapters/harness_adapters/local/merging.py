"""Applies a peft adapter to a model, so that it computes what it did in training.

An adapter is merged into the weights where they can hold it. Beside quantized or memory-mapped weights, its
low-rank product is added to the layer's output instead.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch
from peft import PeftConfig, PeftModel, load_peft_weights
from peft.tuners.tuners_utils import BaseTunerLayer
from torch.nn import functional
from transformers import AutoConfig

from harness import InputError
from harness.errors import one_line
from harness_adapters.engine.upcast import UpcastWeight, materialize
from harness_adapters.local import checkpoint, lora
from harness_adapters.local.loading import auto_class

_PREFIX = "base_model.model."
# The tensors that a vocabulary layer can be saved with, and their axis that runs over the tokens.
_TOKEN_AXES = {"weight": 0, "base_layer.weight": 0, "lora_B.weight": 0, "lora_embedding_A": 1}
# After a resize, peft saves a trained vocabulary layer twice, and reads only the copy under its plain name.
_SECOND_COPY = re.compile(r"\.(modules_to_save|token_adapter)\.")
# To a multimodal model's names, from those of transformers before 4.52 and those of its language model alone.
_MULTIMODAL_NAMES = {
    r"^language_model\.model\.": "model.language_model.",
    r"^language_model\.lm_head\.": "lm_head.",
    r"^(?=vision_tower\.|multi_modal_projector\.)": "model.",
    r"^model\.(?=layers\.|embed_tokens\.|norm\.)": "model.language_model.",
}


def apply_adapter(hf_model: torch.nn.Module, folder: Path, base: str) -> torch.nn.Module:
    """Change a model into the transformers model, free of peft's layers, that includes the adapter."""
    with _applying(folder, base):
        tuned = _attach(hf_model, folder)
        _apply_unmerged(tuned, lora.is_plain(folder))
        _untie(tuned)
        _merge_half_precision(tuned)
        merged = tuned.merge_and_unload()
    vocabulary = [layer.weight for layer in _vocabulary_layers(merged)]
    if any(type(weight) is torch.nn.Parameter and weight.sum(-1).isnan().any() for weight in vocabulary):
        raise InputError(
            f"{folder} adds tokens to {base} without their embeddings. "
            "Save it again with save_pretrained(..., save_embedding_layers=True)."
        )
    # peft froze it, and a trainer expects it as it would be loaded.
    for weight in merged.parameters():
        weight.requires_grad_(weight.is_floating_point())
    return merged


def check_fit(base_folder: Path, folder: Path, base: str) -> None:
    """Refuse an adapter that does not match its base layer for layer, without reading the base's weights."""
    with _applying(folder, base):
        config = AutoConfig.from_pretrained(base_folder)
        with torch.device("meta"):
            hf_model = auto_class(config, lora.is_on_multimodal_model(folder)).from_config(config)
        _attach(hf_model, folder)


@contextmanager
def _applying(folder: Path, base: str) -> Iterator[None]:
    checkpoint.refuse_ungathered(lora.adapter_weights_file(folder))
    try:
        # peft warns of tied and of unmatched weights, which are both dealt with here.
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            yield
    except (torch.OutOfMemoryError, MemoryError):
        raise
    # peft, torch, safetensors and pickle have no common base for their errors.
    except Exception as error:
        advice = checkpoint.load_advice(error) or "Name the model that it was trained on with -M base=SPEC."
        raise InputError(
            f"{folder} can't be applied to {base} ({one_line(error)[:240]}). {advice}"
        ) from error


def _attach(hf_model: torch.nn.Module, folder: Path) -> PeftModel:
    """peft only warns of weights that match no layer, and the base would then be scored in their name."""
    config = PeftConfig.from_pretrained(folder)
    multimodal = hasattr(hf_model.base_model, "language_model")
    names = _MULTIMODAL_NAMES if multimodal else None
    saved = load_peft_weights(str(folder), device="cpu", key_mapping=names)
    _make_writable(hf_model, saved, lora.is_plain(folder))
    _fit_vocabulary(hf_model, saved, config)
    tuned = PeftModel(hf_model, config)
    report = tuned.load_adapter(str(folder), "default", torch_device="cpu", key_mapping=names)
    # Names such as q_proj also match the vision layers, which text never goes through.
    if missing := [
        key for key in report.missing_keys if not multimodal or re.search("language_model|lm_head", key)
    ]:
        raise InputError(f"it has no weights for {missing[0]}")
    if unused := [key for key in report.unexpected_keys if not _SECOND_COPY.search(key)]:
        raise InputError(f"no layer takes its {unused[0]}")
    return tuned


def _vocabulary_layers(hf_model: torch.nn.Module) -> tuple[torch.nn.Module, torch.nn.Module]:
    return hf_model.get_input_embeddings(), hf_model.get_output_embeddings()


def _make_writable(hf_model: torch.nn.Module, saved: Mapping[str, torch.Tensor], plain: bool) -> None:
    """Memory-mapped weights are read-only, so those that the adapter changes or replaces are copied."""
    if not plain:
        materialize(hf_model, list(hf_model.parameters()))
        return
    vocabulary = {name for name, module in hf_model.named_modules() if module in _vocabulary_layers(hf_model)}
    keys = {key.removeprefix(_PREFIX) for key in saved}
    changed = [weight for name, weight in hf_model.named_parameters(remove_duplicate=False) if name in keys]
    if any(key.startswith(f"{name}.") for key in keys for name in vocabulary):
        changed += [layer.weight for layer in _vocabulary_layers(hf_model)]
    materialize(hf_model, changed)


def _apply_unmerged(tuned: PeftModel, plain: bool) -> None:
    """Take peft's layers off weights that can't be merged into, and add their product in a hook."""
    for name, module in list(tuned.named_modules()):
        if not isinstance(module, BaseTunerLayer) or _can_merge_into(layer := module.get_base_layer()):
            continue
        if not plain:
            raise InputError("only a plain LoRA adapter can run beside these quantized layers")
        down, up = module.lora_A["default"].weight.data, module.lora_B["default"].weight.data
        layer.register_forward_hook(partial(_add_low_rank, down, up * module.scaling["default"]))
        tuned.set_submodule(name, layer)


def _can_merge_into(layer: torch.nn.Module) -> bool:
    weight = getattr(layer, "weight", None)
    if weight is None:
        return not hasattr(layer, "in_features")
    is_ordinary = (
        type(weight) is torch.nn.Parameter and weight.element_size() > 1 and weight.is_floating_point()
    )
    return is_ordinary and not hasattr(layer, "quantization_scheme")


def _add_low_rank(
    down: torch.Tensor,
    up: torch.Tensor,
    _: torch.nn.Module,
    inputs: tuple[torch.Tensor],
    output: torch.Tensor,
) -> torch.Tensor:
    # A trainer may have moved the model since.
    hidden = functional.linear(inputs[0].to(down.dtype), down.to(output.device))
    return (output + functional.linear(hidden, up.to(output.device))).to(output.dtype)


def _fit_vocabulary(hf_model: torch.nn.Module, saved: Mapping[str, torch.Tensor], config: PeftConfig) -> None:
    """Give the model as many tokens as it had in training. The tokenizer's size says nothing of that."""
    names = [name for name, module in hf_model.named_modules() if module in _vocabulary_layers(hf_model)]
    sizes = [
        saved[key].shape[axis]
        for name in names
        for part, axis in _TOKEN_AXES.items()
        if (key := f"{_PREFIX}{name}.{part}") in saved
    ]
    rows = hf_model.get_input_embeddings().num_embeddings
    trained = getattr(config, "trainable_token_indices", None) or []
    lists = trained.values() if isinstance(trained, dict) else [trained]
    size = max(sizes or [rows, *(token + 1 for tokens in lists for token in tokens)])
    if size != rows:
        hf_model.resize_token_embeddings(size, mean_resizing=False)
        # A new row that the adapter leaves unfilled is then found, and is not quietly random.
        for layer in _vocabulary_layers(hf_model):
            layer.weight.data[rows:] = torch.nan


def _merge_half_precision(tuned: PeftModel) -> None:
    """Merge 16-bit layers in float32, one at a time. peft would round every small change back to nothing."""
    for seed, module in enumerate(tuned.modules()):
        if isinstance(module, BaseTunerLayer):
            weights = module.get_base_layer().parameters(recurse=False)
            halves = [(weight, weight.dtype) for weight in weights if weight.element_size() == 2]
            for weight, _ in halves:
                weight.data = weight.data.float()
            if halves:
                module.merge()
            for weight, dtype in halves:
                weight.data = _round_stochastically(weight.data, dtype, seed)


def _round_stochastically(exact: torch.Tensor, dtype: torch.dtype, seed: int) -> torch.Tensor:
    """Each number as one of its two 16-bit neighbours, with the chances that keep its value on average."""
    near = exact.to(dtype)
    # Read as an integer, a float's bits count its steps away from zero.
    step = (exact.abs() > near.abs()).to(torch.int16) * 2 - 1
    far = (near.view(torch.int16) + step).view(dtype)
    draws = torch.empty_like(exact).uniform_(generator=torch.Generator(exact.device).manual_seed(seed))
    return torch.where(draws * (far - near).abs() < (exact - near).abs(), far, near)


def _untie(tuned: PeftModel) -> None:
    """Merging into a weight that two layers share, as embeddings and head often do, would change both."""
    uses = Counter(
        weight.data_ptr()
        for _, weight in tuned.named_parameters(remove_duplicate=False)
        if not isinstance(weight, UpcastWeight)
    )
    for module in tuned.modules():
        if isinstance(module, BaseTunerLayer):
            layer = module.get_base_layer()
            for name, weight in list(layer.named_parameters(recurse=False)):
                if uses[weight.data_ptr()] > 1:
                    setattr(layer, name, torch.nn.Parameter(weight.detach().clone(), requires_grad=False))
