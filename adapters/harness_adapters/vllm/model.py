"""The model behind `--model vllm:NAME`."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness import InputError, Profile, Request, Result
from harness.devices import choose_dtype
from harness.errors import require_extra
from harness.files import fingerprint
from harness.options import option_names
from harness_adapters.local import inference, sources
from harness_adapters.local.checkpoint import is_gguf, saved_dtype, weights_identity
from harness_adapters.local.model import LocalModel
from harness_adapters.local.sharing import BaseClaim
from harness_adapters.vllm import startup
from harness_adapters.vllm.native_lora import native_rank

if TYPE_CHECKING:
    from harness_adapters.vllm.engine import VllmEngine


class VllmModel:
    """A causal language model or a LoRA adapter, run by vLLM: vllm:FOLDER or vllm:HUB/NAME.

    Options that are not named here go to its engine.
    """

    supports = ("generate", "logprobs")
    exclusive = True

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
        max_model_len: int | None = None,
        thinking: bool | None = None,
        merge: bool | None = None,
        load_in_4bit: bool | None = None,
        trust_remote_code: bool = False,
        **options: Any,
    ) -> None:
        if not name:
            raise InputError("vllm: needs a folder or hub name, as in vllm:HuggingFaceTB/SmolLM2-135M.")
        require_extra("vllm", "vllm")
        startup.prepare_environment()
        startup.check_options(options, option_names(VllmModel, skip=1))
        if device not in (None, "auto"):
            startup.check_device(str(device))
        root = sources.find(name, revision, base).chain[0]
        if is_gguf(root.folder):
            raise InputError(f"{root.name} is a GGUF file, which runs on the local engine. Leave vllm: out.")
        # The local backend finds the files, tokenizes and merges. It stays on the CPU, off vLLM's GPU.
        self._local = local = LocalModel(
            name,
            base=base,
            dtype=choose_dtype(dtype, device, saved_dtype(root.folder)),
            device="cpu",
            revision=revision,
            tokenizer=tokenizer,
            window=window or max_model_len,
            thinking=thinking,
            load_in_4bit=load_in_4bit,
            trust_remote_code=trust_remote_code,
        )
        local.close()
        self._settings = {name: value for name, value in options.items() if name not in startup.SIZING}
        self._options = {**options, "dtype": local.dtype, "trust_remote_code": trust_remote_code}
        # Weights that we quantize reach vLLM dequantized, by the same route as a merged adapter.
        self._rank = None if local.load_in_4bit else native_rank(local.source, local.dtype, merge)
        weights = local.folder if self._rank is None else local.weights_folder
        key = ("vllm", weights.resolve(), local.window, local.load_in_4bit, fingerprint(self._options))
        self._claim: BaseClaim[VllmEngine] = BaseClaim(key, self._rank or 0)
        self._engine: VllmEngine | None = None
        self._adapter: Any = None

    def identity(self) -> Mapping[str, Any]:
        return {
            **self._local.identity(),
            "adapter": "vllm",
            "engine": self._settings,
            "merged": self._rank is None,
        }

    def profile(self) -> Profile:
        profile = self._local.profile()
        return replace(profile, settings={**profile.settings, **self._settings})

    def check(self, requests: Sequence[Request]) -> None:
        self._local.check(requests)

    def preview(self, requests: Sequence[Request]) -> Iterator[Result]:
        return self._local.preview(requests)

    def load(self) -> None:
        if self._engine and self._engine.is_running:
            return
        local = self._local
        if self._rank:
            from harness_adapters.local.merging import check_fit

            check_fit(local.weights_folder, local.folder, local.source.chain[0].name)
        contents = local.identity() if self._rank is None else weights_identity(local.weights_folder)
        engine = self._claim.take(contents)
        if not (engine and engine.is_running and engine.lora_rank >= self._claim.rank):
            engine = self._start(max(each.rank for each in (self._claim, *self._claim.others())))
        self._claim.leave(contents, engine)
        self._engine, self._adapter = engine, engine.add_adapter(local.folder) if self._rank else None

    def close(self) -> None:
        self._engine = None
        self._claim.withdraw()

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        self.load()
        tokenizer, engine = self._local.tokenizer, self._engine
        assert engine
        return inference.answer(
            requests, tokenizer, lambda jobs: engine.run(jobs, tokenizer.end_tokens, self._adapter)
        )

    def _start(self, lora_rank: int) -> "VllmEngine":
        from harness_adapters.vllm.engine import VllmEngine

        local = self._local
        with tempfile.TemporaryDirectory(prefix="harness-merged-") as merged:
            if self._rank is None:
                local.load_hf_model().save_pretrained(merged)
            folder = Path(merged) if self._rank is None else local.weights_folder
            return VllmEngine(
                folder, window=local.tokenizer.context_length, lora_rank=lora_rank, options=self._options
            )
