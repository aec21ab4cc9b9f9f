"""The model backend for sequence classifiers, such as toxicity and entailment models."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from harness import Classify, Failure, InputError, Output, Profile, Request, Result, hub
from harness.devices import check_device, choose_device
from harness_adapters.local import (
    explain_load_errors,
    has_tokenizer,
    locate,
    locate_tokenizer,
    tokenizer_identity,
    weights_identity,
)


class Classifier:
    """A transformers sequence classifier: NAME, or NAME,tokenizer=OTHER for one saved without a tokenizer.

    A text longer than the context length is read in windows, and each label has its highest probability in
    any of them. The second text of a pair goes whole with every window.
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
        self.folder = locate(name, revision)
        self.tokenizer_folder = locate_tokenizer(tokenizer) if tokenizer else self.folder
        if not has_tokenizer(self.tokenizer_folder):
            raise InputError(f"{tokenizer or name} has no tokenizer. Name one, as in {name},tokenizer=NAME.")

    def identity(self) -> Mapping[str, Any]:
        return {
            "adapter": "classifier",
            "weights": weights_identity(self.folder),
            "tokenizer": tokenizer_identity(self.tokenizer_folder),
        }

    def profile(self) -> Profile:
        return Profile(revision=hub.revision_of(self.folder) or "")

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        from harness_adapters.engine import pack_layers

        trust = self.trust_remote_code
        with explain_load_errors(self.folder):
            tokenizer = AutoTokenizer.from_pretrained(self.tokenizer_folder, trust_remote_code=trust)
            network, report = AutoModelForSequenceClassification.from_pretrained(
                self.folder, dtype="float32", trust_remote_code=trust, output_loading_info=True
            )
        if report["missing_keys"]:
            raise InputError(
                f"{self.folder} is no trained classifier: {min(report['missing_keys'])} would be random. "
                "Name one such as unitary/toxic-bert."
            )
        _trim_relative_positions(network)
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

        # RoBERTa's first two positions hold no token.
        limit = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 514) - 2)
        count = token_counter(tokenizer)
        asked = dict(enumerate(request for request in requests if isinstance(request, Classify)))
        reserved = {
            position: count([each.text_pair])[0] if each.text_pair else 0 for position, each in asked.items()
        }
        for position in [position for position, size in reserved.items() if size > 0.75 * limit]:
            del asked[position]
            yield (
                position,
                Failure(f"The pair's second text has {reserved[position]} tokens, of {limit} for both."),
            )
        positions, fitting = list(asked), list(asked.values())

        def compute(texts: list[str], owners: list[int]) -> Any:
            seconds = (fitting[owner].text_pair for owner in owners)
            batch = [(text, second) if second else text for text, second in zip(texts, seconds, strict=True)]
            inputs = tokenizer(batch, padding=True, return_tensors="pt").to(network.device)
            with torch.inference_mode():
                logits = network(**inputs).logits
            return (logits.sigmoid() if independent else logits.softmax(-1)).cpu().numpy()

        texts, room = [each.text for each in fitting], [reserved[position] for position in positions]
        for number, sizes, rows in read_whole(texts, count, limit, compute, network.device, room):
            labels = {config.id2label[label]: float(top) for label, top in enumerate(rows.max(axis=0))}
            yield positions[number], Output(labels=labels, tokens_in=sum(sizes), tokens_out=0)


def _trim_relative_positions(network: Any) -> None:
    """DeBERTa scores every token against all 512 relative positions, though a short text has few of them.

    Passing only those in use gives the same logits, about a third faster.
    """

    def trim(attention: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        embeddings = kwargs["rel_embeddings"]
        middle = len(embeddings) // 2
        attention.pos_ebd_size = span = min(int(kwargs["relative_pos"].abs().max()) + 1, middle)
        return args, {**kwargs, "rel_embeddings": embeddings[middle - span : middle + span]}

    if network.config.model_type == "deberta-v2" and getattr(network.config, "relative_attention", False):
        for layer in network.base_model.encoder.layer:
            layer.attention.self.register_forward_pre_hook(trim, with_kwargs=True)
