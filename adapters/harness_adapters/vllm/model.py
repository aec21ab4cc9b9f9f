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
from harness_adapters.local.checkpoint import saved_dtype, weights_identity
from harness_adapters.lora import sources
from harness_adapters.lora.model import TunedModel
from harness_adapters.lora.sharing import Claim
from harness_adapters.vllm import startup
from harness_adapters.vllm.native_lora import native_rank

if TYPE_CHECKING:
    from harness_adapters.vllm.engine import Engine


class VllmModel:
    """A folder, hub model or adapter, run by vLLM. Options that are not named here go to its engine."""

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
        max_model_len: int | None = None,
        thinking: bool | None = None,
        merge: bool | None = None,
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
        # It finds the files, tokenises and merges. Only on a CPU, which leaves the GPU's memory to vLLM.
        self._local = local = TunedModel(
            name,
            base=base,
            dtype=choose_dtype(dtype, device, saved_dtype(root.folder)),
            device="cpu",
            revision=revision,
            tokenizer=tokenizer,
            window=window or max_model_len,
            thinking=thinking,
            trust_remote_code=trust_remote_code,
        )
        local.close()
        self._settings = {name: value for name, value in options.items() if name not in startup.SIZING}
        self._options = {**options, "dtype": local.dtype, "trust_remote_code": trust_remote_code}
        self._rank = native_rank(local.source, local.dtype, merge)
        weights = local.folder if self._rank is None else local.weights_folder
        key = ("vllm", weights.resolve(), local.window, fingerprint(self._options))
        self._claim: Claim[Engine] = Claim(key, self._rank or 0)
        self._engine: Engine | None = None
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
            from harness_adapters.lora.merging import check_fit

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
        from harness_adapters.local.answering import answer

        self.load()
        codec, engine = self._local.codec, self._engine
        assert engine
        return answer(requests, codec, lambda jobs: engine.run(jobs, codec.ends, self._adapter))

    def _start(self, lora_rank: int) -> "Engine":
        from harness_adapters.vllm.engine import Engine

        local = self._local
        with tempfile.TemporaryDirectory(prefix="harness-merged-") as merged:
            if self._rank is None:
                local.load_network().save_pretrained(merged)
            folder = Path(merged) if self._rank is None else local.weights_folder
            return Engine(folder, window=local.codec.window, lora_rank=lora_rank, options=self._options)
