"""The model behind a classifier's folder or hub name."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from harness import Classify, InputError, Output, Request, Result
from harness.devices import check_device, choose_device
from harness_adapters.local import checkpoint


class Classifier:
    """A transformers sequence classifier: NAME, or NAME,tokenizer=OTHER for one saved without a tokenizer.

    In a text longer than the window, each label has its highest probability in any window.
    """

    supports = ("classify",)

    def __init__(
        self,
        name: str,
        *,
        device: str | None = None,
        revision: str | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        name, _, tokenizer = name.partition(",tokenizer=")
        self.device = check_device(device)
        self.trust_remote_code = trust_remote_code
        self.folder = checkpoint.locate(name, revision)
        self.tokenizer_folder = checkpoint.locate_tokenizer(tokenizer) if tokenizer else self.folder
        if not checkpoint.has_tokenizer(self.tokenizer_folder):
            raise InputError(f"{tokenizer or name} has no tokenizer. Name one, as in {name},tokenizer=NAME.")

    def identity(self) -> Mapping[str, Any]:
        return {
            "adapter": "classifier",
            "weights": checkpoint.weights_identity(self.folder),
            "tokenizer": checkpoint.tokenizer_identity(self.tokenizer_folder),
        }

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        from harness_adapters.engine.kernel import pack_layers
        from harness_adapters.local.loading import reading

        trust = self.trust_remote_code
        with reading(self.folder):
            tokenizer = AutoTokenizer.from_pretrained(self.tokenizer_folder, trust_remote_code=trust)
            network, report = AutoModelForSequenceClassification.from_pretrained(
                self.folder, dtype="float32", trust_remote_code=trust, output_loading_info=True
            )
        if report["missing_keys"]:
            raise InputError(
                f"{self.folder} is no trained classifier: {min(report['missing_keys'])} would be random. "
                "Name one such as unitary/toxic-bert."
            )
        pack_layers(network.to(choose_device(self.device)))
        return tokenizer, network

    def load(self) -> None:
        _ = self._parts

    def close(self) -> None:
        vars(self).pop("_parts", None)

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        import torch

        from harness_adapters.encoders.windows import read_whole, token_counter

        tokenizer, network = self._parts
        config = network.config
        independent = config.problem_type == "multi_label_classification" or config.num_labels == 1

        def compute(texts: list[str]) -> Any:
            inputs = tokenizer(texts, padding=True, return_tensors="pt").to(network.device)
            with torch.inference_mode():
                logits = network(**inputs).logits
            return (logits.sigmoid() if independent else logits.softmax(-1)).cpu().numpy()

        texts = [request.text for request in requests if isinstance(request, Classify)]
        # RoBERTa's first two positions hold no token.
        limit = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 514) - 2)
        for position, sizes, rows in read_whole(
            texts, token_counter(tokenizer), limit, compute, network.device
        ):
            labels = {config.id2label[number]: float(top) for number, top in enumerate(rows.max(axis=0))}
            yield position, Output(labels=labels, tokens_in=sum(sizes), tokens_out=0)
