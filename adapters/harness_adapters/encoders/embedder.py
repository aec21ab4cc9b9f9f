"""The model backend for sentence embedders."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from harness import Embed, InputError, Output, Profile, Request, Result, hub
from harness.devices import check_device, choose_device, choose_dtype
from harness.errors import one_line
from harness.files import digest
from harness_adapters.local import (
    explain_load_errors,
    has_tokenizer,
    locate,
    tokenizer_identity,
    weights_identity,
)

_MODULES = "modules.json"
_SETTINGS = ("sentence_*config.json", "config_sentence_transformers.json")
_PROBE_TEXTS = ["In 1869 the Suez Canal opened, after ten years of digging.", "京张铁路于1909年全线通车。"]
_LEAST_COSINE = 0.9999


class Embedder:
    """Any model that sentence-transformers loads on top of transformers. Its vectors have length 1.

    A text longer than the context length is the mean of its windows' vectors, weighted by their tokens.
    Without `exact`, it multiplies in bfloat16 where that is faster, which moves a cosine's fourth place.
    """

    supports = ("embed",)

    def __init__(
        self,
        name: str,
        *,
        device: str | None = None,
        revision: str | None = None,
        trust_remote_code: bool = False,
        exact: bool = True,
    ) -> None:
        self.exact = exact
        self.device = check_device(device)
        self.trust_remote_code = trust_remote_code
        self.folder = locate(name, revision)
        if not (self.folder / _MODULES).exists() and not Path(name).expanduser().exists():
            _fetch_modules(name, commit=self.folder.name)
        if not has_tokenizer(self.folder):
            raise InputError(f"{name} has no tokenizer. Save one into it.")

    def identity(self) -> Mapping[str, Any]:
        return {
            "adapter": "embedder",
            "weights": weights_identity(self.folder),
            "tokenizer": tokenizer_identity(self.folder),
            "modules": {file.relative_to(self.folder).as_posix(): digest(file) for file in self._modules()},
            **({} if self.exact else {"exact": False}),
        }

    def profile(self) -> Profile:
        return Profile(revision=hub.revision_of(self.folder) or "")

    @cached_property
    def _parts(self) -> tuple[Any, Callable[[list[str]], Any]]:
        """The network, and what gives its vectors for a batch."""
        from sentence_transformers import SentenceTransformer

        from harness_adapters.engine import pack_layers

        with explain_load_errors(self.folder):
            network = SentenceTransformer(
                str(self.folder),
                device=choose_device(self.device),
                trust_remote_code=self.trust_remote_code,
                local_files_only=True,
                model_kwargs={"dtype": "float32"},
            ).eval()
        if network.tokenizer.pad_token is None:
            network.tokenizer.pad_token = network.tokenizer.eos_token
        if not (bfloat16 := not self.exact and _use_bfloat16(network)):
            pack_layers(network.transformers_model)
        return network, partial(_encode, network, bfloat16=bfloat16)

    def load(self) -> None:
        _ = self._parts

    def close(self) -> None:
        vars(self).pop("_parts", None)

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        import numpy as np

        from harness_adapters.encoders.windows import read_whole, token_counter

        network, encode = self._parts
        texts = [request.text for request in requests if isinstance(request, Embed)]
        count = token_counter(network.tokenizer, network.prompts.get(network.default_prompt_name) or "")
        for position, sizes, rows in read_whole(
            texts, count, network.max_seq_length, lambda batch, _: encode(batch), network.device
        ):
            vector = np.average(rows, axis=0, weights=sizes)
            # Nine places keep all that float32 holds, in half the stored text.
            unit = (vector / np.linalg.norm(vector)).round(9)
            yield position, Output(vector=tuple(unit.tolist()), tokens_in=sum(sizes), tokens_out=0)

    def _modules(self) -> list[Path]:
        """The files that say how token vectors become a text's vector."""
        patterns = [_MODULES, *_SETTINGS]
        if (listing := self.folder / _MODULES).is_file():
            try:
                patterns += [f"{each['path']}/*" for each in json.loads(listing.read_bytes()) if each["path"]]
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{listing} is damaged ({one_line(error)}). Save the model again.") from None
        return [file for pattern in patterns for file in self.folder.glob(pattern) if file.is_file()]


def _fetch_modules(name: str, commit: str) -> None:
    """Without its modules a model would silently be pooled in another way than it was trained."""
    # A model may have none. That is remembered, so that it opens offline.
    asked = hub.assets_folder("embedders", commit) / "asked"
    if not asked.exists():
        # Their list comes last, so that a download which was cut short is never taken for a whole one.
        for patterns in ([*_SETTINGS, "[0-9]_*/*"], [_MODULES]):
            hub.download(name, "config.json", *patterns, revision=commit)
        asked.touch()


def _encode(network: Any, texts: list[str], bfloat16: bool) -> Any:
    """A SentenceTransformer's unit vectors for one batch."""
    import numpy as np
    import torch

    with torch.autocast(network.device.type, torch.bfloat16, enabled=bfloat16):
        vectors = network.encode(texts, batch_size=len(texts), show_progress_bar=False).astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _use_bfloat16(network: Any) -> bool:
    """Convert the linear layers, if the device has the instructions and the vectors stay the same."""
    import torch

    if network.device.type == "cpu":
        native = torch.cpu._is_avx512_bf16_supported()
    else:
        native = choose_dtype(None, str(network.device)) == "bfloat16"
    if not native:
        return False
    exact, rounded = (_encode(network, _PROBE_TEXTS, bfloat16) for bfloat16 in (False, True))
    if (exact * rounded).sum(axis=1).min() < _LEAST_COSINE:
        return False
    for layer in network.modules():
        if type(layer) is torch.nn.Linear:
            layer.bfloat16()
    return True
