"""The model behind `--model FOLDER` and `--model HUB/NAME`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness import InputError, Profile, Request, Result
from harness.devices import check_device, choose_device, choose_dtype
from harness_adapters.local import checkpoint

if TYPE_CHECKING:
    from harness_adapters.engine.engine import Engine
    from harness_adapters.local.codec import Codec


class LocalModel:
    """A causal language model, run by our engine. torch is imported only when it must compute."""

    supports = ("generate", "logprobs")

    def __init__(
        self,
        name: str,
        *,
        dtype: str | None = None,
        device: str | None = None,
        revision: str | None = None,
        tokenizer: str | None = None,
        window: int | None = None,
        thinking: bool | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        if window is not None and window < 2:
            raise InputError(f"window={window} holds no prompt and answer. Give its size in tokens.")
        # A misspelt precision is named before anything is downloaded.
        choose_dtype(dtype, "cpu")
        self.device = check_device(device)
        self.window = window
        self.thinking = thinking
        self.trust_remote_code = trust_remote_code
        self.folder = self.weights_folder = checkpoint.locate(name, revision)
        self.dtype = choose_dtype(dtype, device, checkpoint.saved_dtype(self.folder))
        self.tokenizer_folder = checkpoint.locate_tokenizer(tokenizer) if tokenizer else self.folder
        if not checkpoint.has_tokenizer(self.tokenizer_folder):
            raise InputError(
                f"{tokenizer or name} has no tokenizer. Save one into it, or name one with -M tokenizer=NAME."
            )

    def identity(self) -> Mapping[str, Any]:
        return {
            "adapter": "local",
            "weights": checkpoint.weights_identity(self.weights_folder),
            "tokenizer": checkpoint.tokenizer_identity(self.tokenizer_folder),
            "dtype": self.dtype,
            "window": self.window,
            "thinking": self.thinking,
            "trust_remote_code": self.trust_remote_code,
        }

    def profile(self) -> Profile:
        settings = {"dtype": self.dtype, "window": self.window, "thinking": self.thinking}
        return Profile({name: value for name, value in settings.items() if value is not None})

    @cached_property
    def codec(self) -> "Codec":
        from harness_adapters.local.loading import load_codec

        return load_codec(
            self.weights_folder,
            self.tokenizer_folder,
            window=self.window,
            thinking=self.thinking,
            trust_remote_code=self.trust_remote_code,
        )

    @cached_property
    def engine(self) -> "Engine":
        from harness_adapters.engine.engine import Engine
        from harness_adapters.local.loading import fitting

        with fitting(self.folder, self.dtype):
            return Engine(self.load_network())

    def load_network(self) -> Any:
        """A fresh copy of the transformers model."""
        from harness_adapters.local.loading import load_network

        device = choose_device(self.device)
        return load_network(
            self.weights_folder, dtype=self.dtype, device=device, trust_remote_code=self.trust_remote_code
        )

    def load(self) -> None:
        _ = self.codec, self.engine

    def close(self) -> None:
        if vars(self).pop("engine", None) is not None:
            import torch

            # Another process, such as vLLM's, can't use memory that torch keeps for later.
            torch.cuda.empty_cache()

    def check(self, requests: Sequence[Request]) -> None:
        """Refuse requests that can never be answered, without reading the weights."""
        from harness_adapters.local.answering import check

        check(requests, self.codec)

    def preview(self, requests: Sequence[Request]) -> Iterator[Result]:
        from harness_adapters.local.answering import preview

        return preview(requests, self.codec)

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        from harness_adapters.local.answering import answer

        return answer(requests, self.codec, lambda jobs: self.engine.run(jobs))
