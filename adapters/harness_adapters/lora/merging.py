"""Merging an adapter into a network, so that it computes what it did in training at the speed of its base."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from peft import PeftConfig, PeftModel, load_peft_weights
from peft.tuners.tuners_utils import BaseTunerLayer
from transformers import AutoConfig, AutoModelForCausalLM

from harness import InputError
from harness.errors import one_line

# The tensors that a vocabulary layer can be saved with, and their axis that runs over the tokens.
_TOKEN_AXES = {"weight": 0, "base_layer.weight": 0, "lora_B.weight": 0, "lora_embedding_A": 1}
# After a resize, peft saves a trained vocabulary layer twice, and reads only the copy under its plain name.
_SECOND_COPY = re.compile(r"\.(modules_to_save|token_adapter)\.")


def merge(network: torch.nn.Module, folder: Path, base: str) -> torch.nn.Module:
    """Change a network into the plain transformers model that has the adapter in its weights."""
    with _applying(folder, base):
        tuned = _attach(network, folder)
        _untie(tuned)
        _merge_half_precision(tuned)
        merged = tuned.merge_and_unload()
    if any(layer.weight.sum(-1).isnan().any() for layer in _vocabulary_layers(merged)):
        raise InputError(
            f"{folder} adds tokens to {base} without their embeddings. "
            "Save it again with save_pretrained(..., save_embedding_layers=True)."
        )
    # peft froze it, and a trainer expects it as it would be loaded.
    return merged.requires_grad_()


def check_fit(base_folder: Path, folder: Path, base: str) -> None:
    """Refuse an adapter that does not match its base layer for layer, without reading the base's weights."""
    with _applying(folder, base):
        with torch.device("meta"):
            network = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(base_folder))
        _attach(network, folder)


@contextmanager
def _applying(folder: Path, base: str) -> Iterator[None]:
    try:
        # peft warns of tied and of unmatched weights, which are both dealt with here.
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            yield
    except torch.OutOfMemoryError:
        raise
    # peft, torch, safetensors and pickle have no common base for their errors.
    except Exception as error:
        raise InputError(
            f"{folder} can't be applied to {base} ({one_line(error)[:240]}). "
            "Check that it is whole, and name the model that it was trained on with -M base=SPEC."
        ) from error


def _attach(network: torch.nn.Module, folder: Path) -> PeftModel:
    """peft only warns of weights that match no layer, and the base would then be scored in their name."""
    config = PeftConfig.from_pretrained(folder)
    _fit_vocabulary(network, folder, config)
    tuned = PeftModel(network, config)
    report = tuned.load_adapter(str(folder), "default", torch_device="cpu")
    if report.missing_keys:
        raise InputError(f"it has no weights for {report.missing_keys[0]}")
    if unused := [key for key in report.unexpected_keys if not _SECOND_COPY.search(key)]:
        raise InputError(f"no layer takes its {unused[0]}")
    return tuned


def _vocabulary_layers(network: torch.nn.Module) -> tuple[torch.nn.Module, torch.nn.Module]:
    return network.get_input_embeddings(), network.get_output_embeddings()


def _fit_vocabulary(network: torch.nn.Module, folder: Path, config: PeftConfig) -> None:
    """Give the network as many tokens as it had in training. The tokenizer's size says nothing of that."""
    saved = load_peft_weights(str(folder), device="cpu")
    names = [name for name, module in network.named_modules() if module in _vocabulary_layers(network)]
    sizes = [
        saved[key].shape[axis]
        for name in names
        for part, axis in _TOKEN_AXES.items()
        if (key := f"base_model.model.{name}.{part}") in saved
    ]
    rows = network.get_input_embeddings().num_embeddings
    trained = getattr(config, "trainable_token_indices", None) or []
    lists = trained.values() if isinstance(trained, dict) else [trained]
    size = max(sizes or [rows, *(token + 1 for tokens in lists for token in tokens)])
    if size != rows:
        network.resize_token_embeddings(size, mean_resizing=False)
        # A new row that the adapter leaves unfilled is then found, and is not quietly random.
        for layer in _vocabulary_layers(network):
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
                weight.data = _rounded_at_random(weight.data, dtype, seed)


def _rounded_at_random(exact: torch.Tensor, dtype: torch.dtype, seed: int) -> torch.Tensor:
    """Each number as one of its two 16-bit neighbours, with the chances that keep its value on average."""
    near = exact.to(dtype)
    # Read as an integer, a float's bits count its steps away from zero.
    step = (exact.abs() > near.abs()).to(torch.int16) * 2 - 1
    far = (near.view(torch.int16) + step).view(dtype)
    draws = torch.empty_like(exact).uniform_(generator=torch.Generator(exact.device).manual_seed(seed))
    return torch.where(draws * (far - near).abs() < (exact - near).abs(), far, near)


def _untie(tuned: PeftModel) -> None:
    """Merging into a weight that two layers share, as embeddings and head often do, would change both."""
    uses = Counter(weight.data_ptr() for _, weight in tuned.named_parameters(remove_duplicate=False))
    for module in tuned.modules():
        if isinstance(module, BaseTunerLayer):
            layer = module.get_base_layer()
            for name, weight in list(layer.named_parameters(recurse=False)):
                if uses[weight.data_ptr()] > 1:
                    setattr(layer, name, torch.nn.Parameter(weight.detach().clone(), requires_grad=False))
