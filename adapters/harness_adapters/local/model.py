"""The backend behind `--model FOLDER`, `--model HUB/NAME` and `--model FILE.gguf`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness import InputError, Profile, Request, Result, hub
from harness.devices import check_device, choose_device, choose_dtype
from harness.files import fingerprint
from harness.store import read_lineage
from harness_adapters.local import checkpoint, inference, lora, sources
from harness_adapters.local.sharing import BaseClaim, copy_to
from harness_adapters.local.tokenizer import PromptTokenizer

if TYPE_CHECKING:
    from harness_adapters.engine import Engine
    from harness_adapters.local.loading import LoadOptions

# On a CPU, checkpoints larger than this keep their 16-bit weights as saved. Smaller ones are converted to
# float32 once, which is faster when a pass has few tokens.
_UPCAST_ON_USE_BYTES = 1 << 30


class LocalModel:
    """A causal language model or a LoRA adapter: a folder, a hub name or a GGUF file."""

    supports = ("generate", "logprobs")

    def __init__(
        self,
        name: str,
        *,
        base: str | None = None,
        dtype: str | None = None,
        device: str | None = None,
        revision: str | None = None,
        tokenizer: str | None = None,
        window: int | None = None,
        thinking: bool | None = None,
        load_in_4bit: bool | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        check_window(window)
        # A misspelt precision is named before anything is downloaded.
        choose_dtype(dtype, "cpu")
        self.device = check_device(device)
        self.window = window
        self.thinking = thinking
        self.trust_remote_code = trust_remote_code
        self.source = sources.find(name, revision, base)
        root, *self.adapters = self.source.chain
        self.folder, self.weights_folder = self.source.folder, root.folder
        self.dtype = choose_dtype(dtype, device, checkpoint.saved_dtype(self.weights_folder))
        self._quantization = checkpoint.quantization(self.weights_folder)
        self.load_in_4bit = self.source.trained_in_4bit if load_in_4bit is None else load_in_4bit
        if self._quantization or checkpoint.is_gguf(self.weights_folder):
            self.load_in_4bit = False
        self.tokenizer_folder = (
            checkpoint.locate_tokenizer(tokenizer) if tokenizer else self.source.tokenizer_folder
        )
        if not checkpoint.has_tokenizer(self.tokenizer_folder):
            raise InputError(
                f"{tokenizer or root.name} has no tokenizer. "
                "Save one into it, or name one with -M tokenizer=NAME."
            )
        key = (self.weights_folder.resolve(), self.dtype, self.load_in_4bit, trust_remote_code)
        self._claim: BaseClaim[Any] = BaseClaim(key)

    def identity(self) -> Mapping[str, Any]:
        return {
            "adapter": "local",
            "version": inference.VERSION,
            "weights": checkpoint.weights_identity(self.weights_folder),
            "adapters": [lora.identity(each.folder) for each in self.adapters],
            "tokenizer": checkpoint.tokenizer_identity(self.tokenizer_folder),
            "dtype": self.dtype,
            "load_in_4bit": self.load_in_4bit,
            "window": self.window,
            "thinking": self.thinking,
            "trust_remote_code": self.trust_remote_code,
        }

    def profile(self) -> Profile:
        revision = hub.revision_of(self.folder)
        settings = {
            "dtype": self.dtype,
            "window": self.window,
            "thinking": self.thinking,
            "quantization": "nf4" if self.load_in_4bit else self._quantization.get("quant_method"),
            "revision": revision,
            "base_revision": hub.revision_of(self.weights_folder) if self.adapters else None,
        }
        profile = Profile(
            weights=self.source.weights_hash(),
            revision=revision if self.source.is_on_hub and revision else "",
        )
        if lineage := read_lineage(self.folder):
            # Two trainings into one folder are two series.
            settings["training"] = lineage.fingerprint[:8]
            profile = replace(
                profile,
                base=lineage.parent.spec,
                base_weights=sources.parent_weights_hash(self.source, lineage.parent),
                series=lineage.series,
                step=lineage.step,
                training=lineage.fingerprint,
            )
        elif (step := sources.step_of(self.folder)) is not None:
            output = self.folder.resolve().parent
            profile = replace(profile, series=output.name, step=step, training=fingerprint(str(output)))
        elif sources.checkpoints(self.folder):
            profile = replace(profile, training=fingerprint(str(self.folder.resolve())))
        if base := self.source.base:
            profile = replace(profile, base=base.name, base_weights=base.weights_hash())
        return replace(
            profile, settings={name: value for name, value in settings.items() if value is not None}
        )

    @cached_property
    def tokenizer(self) -> PromptTokenizer:
        from harness_adapters.local.loading import load_tokenizer

        return load_tokenizer(
            self.weights_folder,
            self.tokenizer_folder,
            window=self.window,
            thinking=self.thinking,
            trust_remote_code=self.trust_remote_code,
        )

    @cached_property
    def engine(self) -> "Engine":
        from harness_adapters.engine import Engine
        from harness_adapters.local.loading import explain_out_of_memory

        device = choose_device(self.device)
        size = sum(file.stat().st_size for file in checkpoint.weight_files(self.weights_folder))
        options = replace(
            self._load_options(),
            # A GPU may have room for only the quantized weights. On a CPU, their kernels are slow.
            keep_quantized=device.startswith("cuda") and all(lora.is_plain(a.folder) for a in self.adapters),
            upcast_on_use=device == "cpu" and self.dtype == "float32" and size > _UPCAST_ON_USE_BYTES,
        )
        with explain_out_of_memory(self.folder, self.dtype):
            return Engine(self._load(options))

    def load_hf_model(self, *, keep_quantized: bool = False) -> Any:
        """A fresh transformers model with ordinary layers, and every LoRA adapter merged into them.

        With `keep_quantized`, quantized layers stay so, and the adapters are added to their outputs. Such
        a model can take a further adapter, but saving it would leave the earlier ones out.
        """
        hf_model = self._load(replace(self._load_options(), keep_quantized=keep_quantized))
        if self.adapters and not keep_quantized and getattr(hf_model, "is_quantized", False):
            raise InputError(
                f"{self.source.name} can't be merged into its quantized base. "
                "Name the same model unquantized with -M base=SPEC."
            )
        return hf_model

    def load(self) -> None:
        _ = self.tokenizer, self.engine

    def close(self) -> None:
        self._claim.withdraw()
        if vars(self).pop("engine", None) is not None:
            import torch

            # Another process, such as vLLM's, can't use memory that torch keeps for later.
            torch.cuda.empty_cache()

    def check(self, requests: Sequence[Request]) -> None:
        """Refuse requests that can never be answered, without reading the weights."""
        inference.check(requests, self.tokenizer)

    def preview(self, requests: Sequence[Request]) -> Iterator[Result]:
        return inference.preview(requests, self.tokenizer)

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        return inference.answer(requests, self.tokenizer, lambda jobs: self.engine.run(jobs))

    def _load_options(self) -> "LoadOptions":
        from harness_adapters.local.loading import LoadOptions

        multimodal = any(lora.is_on_multimodal_model(each.folder) for each in self.adapters)
        return LoadOptions(self.dtype, self.trust_remote_code, multimodal, self.load_in_4bit)

    def _load(self, options: "LoadOptions") -> Any:
        hf_model = self._load_base(options)
        for below, each in zip(self.source.chain, self.adapters, strict=False):
            from harness_adapters.local.merging import apply_adapter

            hf_model = apply_adapter(hf_model, each.folder, below.name)
        return hf_model

    def _load_base(self, options: "LoadOptions") -> Any:
        from harness_adapters.local import loading

        device = choose_device(self.device)
        if self._quantization or self.load_in_4bit:
            # Quantized layers are packed for one device, and can't be copied.
            self._claim.take(None)
            return loading.load_hf_model(self.weights_folder, options, device)
        contents = checkpoint.weights_identity(self.weights_folder), replace(options, keep_quantized=False)
        hf_model, shared = self._claim.take(contents), self._claim.others()
        if hf_model is None:
            # A shared base waits in main memory, so that a GPU never holds two models.
            hf_model = loading.load_hf_model(self.weights_folder, options, "cpu" if shared else device)
        if not shared:
            return hf_model if device == "cpu" else hf_model.to(device)
        self._claim.leave(contents, hf_model)
        return copy_to(hf_model, device)


def check_window(window: int | None) -> None:
    if window is not None and window < 2:
        raise InputError(f"window={window} holds no prompt and answer. Give the context length in tokens.")
