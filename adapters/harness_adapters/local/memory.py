"""The backend for a transformers or peft model that is already in memory."""

import hashlib
import json
import uuid
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from harness import InputError, Profile, Request, Result
from harness.devices import choose_dtype
from harness.files import fingerprint
from harness_adapters.local import checkpoint, inference
from harness_adapters.local.model import check_window
from harness_adapters.local.tokenizer import PromptTokenizer

# Settings that a save or a trainer changes, and that change no output.
_INCIDENTAL = ("_name_or_path", "transformers_version", "architectures", "use_cache")
_LIBRARIES = ("accelerate", "compressed_tensors", "peft", "transformers", "trl")
# What a peft layer computes depends on these as well as on its weights.
_PEFT_STATE = ("scaling", "_disable_adapters", "_active_adapter", "merged_adapters")


class InMemoryModel:
    """A transformers or peft model object, passed to harness.evaluate in Python."""

    supports = ("generate", "logprobs")

    def __init__(
        self,
        name: str,
        *,
        model: Any = None,
        tokenizer: Any = None,
        dtype: str | None = None,
        disable_adapter: bool = False,
        window: int | None = None,
        thinking: bool | None = None,
        base: str = "",
        series: str = "",
        step: int | None = None,
        training: str = "",
    ) -> None:
        if not hasattr(model, "parameters"):
            raise InputError(
                "memory: stands for a model object. In Python, pass the model itself as the model."
            )
        from harness_adapters.local.loading import load_hf_tokenizer, refuse_other_models

        check_window(window)
        self._model, self._hf_model = model, _unwrapped(model)
        config = self._hf_model.config
        refuse_other_models(config, name)
        if self._hf_model.get_output_embeddings() is None:
            raise InputError(f"{name} has no language-model head. Load it with AutoModelForCausalLM.")
        self._dtype = str(self._hf_model.dtype).removeprefix("torch.")
        if dtype not in (None, "auto") and choose_dtype(dtype) != self._dtype:
            raise InputError(
                f"{name} is in memory in {self._dtype}. Convert it yourself, or leave dtype out."
            )
        if disable_adapter:
            _check_can_disable(model)
        self._disable_adapter = disable_adapter
        self._session = uuid.uuid4().hex
        if not callable(tokenizer):
            if not (source := str(tokenizer or config.name_or_path)):
                raise InputError(
                    f'{name} needs its tokenizer. Pass model_options={{"tokenizer": tokenizer}}.'
                )
            tokenizer = load_hf_tokenizer(checkpoint.locate_tokenizer(source))
        # A multimodal model's processor holds the tokenizer.
        hf_tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
        generation_config = getattr(self._hf_model, "generation_config", None)
        self.tokenizer = PromptTokenizer.for_model(hf_tokenizer, config, generation_config, window, thinking)
        self._options = {"window": window, "thinking": thinking}
        self._described = {"base": base, "series": series, "step": step, "training": training}
        self._running: Generator[tuple[int, Result], None, None] | None = None

    def identity(self) -> Mapping[str, Any]:
        """The weights are hashed on every call, since training may have changed them."""
        config = {
            key: value for key, value in self._hf_model.config.to_dict().items() if key not in _INCIDENTAL
        }
        peft_state = [[getattr(each, key, None) for key in _PEFT_STATE] for each in self._hf_model.modules()]
        return {
            "adapter": "memory",
            "version": inference.VERSION,
            "weights": _hash_tensors(self._hf_model.state_dict()),
            "config": _hash_json(config),
            "peft": _hash_json([peft_state, self._disable_adapter]),
            # What a caller's hook does can't be hashed, so such a model's outputs are never reused.
            "hooks": self._session if _has_callers_code(self._hf_model) else None,
            "tokenizer": _hash_tokenizer(self.tokenizer),
            # Two points of training curves may have equal weights, and each needs a run of its own.
            "place": [self._described["training"], self._described["step"]],
            **self._options,
        }

    def profile(self) -> Profile:
        settings = {"dtype": self._dtype, **self._options}
        described: dict[str, Any] = dict(self._described)
        if hasattr(self._model, "get_base_model") and not self._disable_adapter:
            described["base"] = described["base"] or self._hf_model.config.name_or_path
        return Profile({name: value for name, value in settings.items() if value is not None}, **described)

    def check(self, requests: Sequence[Request]) -> None:
        inference.check(requests, self.tokenizer)

    def preview(self, requests: Sequence[Request]) -> Iterator[Result]:
        return inference.preview(requests, self.tokenizer)

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        self.close()
        self._running = self._answer(requests)
        return self._running

    def close(self) -> None:
        """Hand the model back, even if the caller stopped reading results halfway."""
        if self._running:
            self._running.close()
        self._running = None

    def _answer(self, requests: Sequence[Request]) -> Generator[tuple[int, Result], None, None]:
        from harness_adapters.engine import Engine

        with _borrowed(self._hf_model):
            for layer in self._hf_model.modules() if self._disable_adapter else ():
                # peft's own switch would also change which weights require gradients.
                if hasattr(layer, "_disable_adapters"):
                    layer._disable_adapters = True
            yield from inference.answer(requests, self.tokenizer, Engine(self._hf_model, borrowed=True).run)


def _unwrapped(model: Any) -> Any:
    """The transformers model inside peft's and torch.compile's wrappers. It holds peft's layers."""
    model = getattr(model, "_orig_mod", model)
    if not hasattr(model, "get_base_model"):
        return model
    config = model.active_peft_config
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise InputError(
            "This peft adapter acts on the prompt, which the engine can't apply. "
            "Pass a function that calls the model's generate instead."
        )
    return model.get_base_model()


def _check_can_disable(model: Any) -> None:
    """Turning a peft adapter off gives its base only if it has left the base's own weights alone."""
    config = model.active_peft_config if hasattr(model, "get_base_model") else None
    if (
        config is None
        or getattr(config, "bias", "none") != "none"
        or getattr(config, "init_lora_weights", True) not in (True, False, "gaussian")
        or any(getattr(layer, "merged_adapters", None) for layer in model.modules())
    ):
        raise InputError(
            "This model in memory no longer holds its base. Name the base as a model of its own."
        )


def _has_callers_code(hf_model: Any) -> bool:
    """Whether a layer has a hook or a replaced `forward` that no training library put there."""
    for layer in hf_model.modules():
        hooks = [
            *layer._forward_hooks.values(),
            *layer._forward_pre_hooks.values(),
            vars(layer).get("forward"),
        ]
        for hook in filter(None, hooks):
            origin = getattr(getattr(hook, "func", hook), "__module__", None) or ""
            if origin.partition(".")[0] not in _LIBRARIES:
                return True
    return False


@contextmanager
def _borrowed(hf_model: Any) -> Iterator[None]:
    """Restore what running a model changes: its mode, its cached buffers and the random generators."""
    import torch

    saved = [(module, vars(module).copy(), module._buffers.copy()) for module in hf_model.modules()]
    devices = [hf_model.device] if hf_model.device.type == "cuda" else []
    try:
        for module, attributes, _ in saved:
            # On such a CPU, bitsandbytes would repack a layer's weight in a form that can't be trained.
            if "support_avx512bf16_for_cpu" in attributes:
                module.support_avx512bf16_for_cpu = False
        with torch.random.fork_rng(devices=devices):
            yield
    finally:
        for module, attributes, buffers in saved:
            vars(module).clear()
            vars(module).update(attributes)
            module._buffers.update(buffers)


def _hash_tensors(state: Mapping[str, Any]) -> str:
    import torch

    hashed = hashlib.sha256()
    for name, tensor in state.items():
        if not isinstance(tensor, torch.Tensor):
            continue
        if (
            tensor.is_meta
            or type(tensor).__name__ == "DTensor"
            or (name.endswith("weight") and not tensor.numel())
        ):
            raise InputError(
                f"The model's {name} is offloaded or sharded. Save the model, and name its folder."
            )
        hashed.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        hashed.update(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy())
    return hashed.hexdigest()


def _hash_tokenizer(tokenizer: PromptTokenizer) -> str:
    hf_tokenizer = tokenizer.hf_tokenizer
    if hf_tokenizer.is_fast:
        # Padding and truncation are left over from the last call.
        rules = json.loads(hf_tokenizer.backend_tokenizer.to_str()) | {"padding": None, "truncation": None}
    else:
        rules = hf_tokenizer.get_vocab()
    special = [hf_tokenizer.bos_token_id, hf_tokenizer.eos_token_id, sorted(tokenizer.end_tokens)]
    return _hash_json(
        [rules, special, hf_tokenizer.chat_template, getattr(hf_tokenizer, "response_template", None)]
    )


def _hash_json(value: Any) -> str:
    return fingerprint(json.dumps(value, default=str))
