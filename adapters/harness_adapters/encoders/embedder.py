"""The model behind an embedder's folder or hub name."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from harness import Embed, InputError, Output, Request, Result
from harness.devices import check_device, choose_device
from harness.errors import one_line
from harness.files import digest
from harness_adapters.local import checkpoint

_MODULES = "modules.json"
_SETTINGS = ("sentence_*config.json", "config_sentence_transformers.json")


class Embedder:
    """Any model that sentence-transformers loads on top of transformers. Its vectors have length 1.

    A text longer than the window is the mean of its windows' vectors, weighted by their tokens.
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
        self.folder = checkpoint.locate(name, revision)
        if not (self.folder / _MODULES).exists() and not Path(name).expanduser().exists():
            _fetch_modules(name, commit=self.folder.name)
        if not checkpoint.has_tokenizer(self.folder):
            raise InputError(f"{name} has no tokenizer. Save one into it.")

    def identity(self) -> Mapping[str, Any]:
        return {
            "adapter": "embedder",
            "weights": checkpoint.weights_identity(self.folder),
            "tokenizer": checkpoint.tokenizer_identity(self.folder),
            "modules": {file.relative_to(self.folder).as_posix(): digest(file) for file in self._modules()},
            **({} if self.exact else {"exact": False}),
        }

    @cached_property
    def _parts(self) -> tuple[Any, Callable[[list[str]], Any]]:
        """The network, and what gives its vectors for a batch."""
        from sentence_transformers import SentenceTransformer

        from harness_adapters.encoders.precision import encode, halve
        from harness_adapters.engine.kernel import pack_layers
        from harness_adapters.local.loading import reading

        with reading(self.folder):
            network = SentenceTransformer(
                str(self.folder),
                device=choose_device(self.device),
                trust_remote_code=self.trust_remote_code,
                local_files_only=True,
                model_kwargs={"dtype": "float32"},
            ).eval()
        if network.tokenizer.pad_token is None:
            network.tokenizer.pad_token = network.tokenizer.eos_token
        if not (halved := not self.exact and halve(network)):
            pack_layers(network.transformers_model)
        return network, partial(encode, network, halved=halved)

    def load(self) -> None:
        _ = self._parts

    def close(self) -> None:
        vars(self).pop("_parts", None)

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        import numpy as np

        from harness_adapters.encoders.windows import read_whole, token_counter

        network, compute = self._parts
        texts = [request.text for request in requests if isinstance(request, Embed)]
        count = token_counter(network.tokenizer, network.prompts.get(network.default_prompt_name) or "")
        for position, sizes, rows in read_whole(
            texts, count, network.max_seq_length, compute, network.device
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
    from huggingface_hub import cached_assets_path, snapshot_download

    # A model may have none. That is remembered, so that it opens offline.
    asked = cached_assets_path("domain-harness", "embedders", commit) / "asked"
    if asked.exists():
        return
    try:
        # Their list comes last, so that a download which was cut short is never taken for a whole one.
        for patterns in ([*_SETTINGS, "[0-9]_*/*"], [_MODULES]):
            snapshot_download(name, revision=commit, allow_patterns=["config.json", *patterns])
    except Exception as error:  # The hub's client lets through the errors of its HTTP library.
        raise InputError(
            f"Can't get {name} from the hub ({one_line(error)}). Check the connection, or give a folder."
        ) from error
    asked.touch()
