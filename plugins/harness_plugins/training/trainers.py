"""The trl trainer of each built-in method: pre-tokenized rows, micro-batches, and the KTO-SFT loss."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from trl import DPOConfig, DPOTrainer, KTOConfig, KTOTrainer, SFTConfig, SFTTrainer

from harness import InputError
from harness.progress import progress
from harness_adapters.local import Tokens
from harness_plugins.training.data import drawn, replay_size
from harness_plugins.training.fast import speed_up
from harness_plugins.training.rows import Document, Example, Pair
from harness_plugins.training.session import TrainingSession
from harness_plugins.training.tokenization import IGNORE_INDEX, RowTokenizer

_DOCUMENT_BLOCK = 1024
# KTO estimates its reference point within a micro-batch, so its size must not depend on the device.
_KTO_MICRO_BATCH = range(2, 5)
# The rows are cut already, and no kernel in use needs padding to a multiple.
_NO_TRUNCATION: dict[str, Any] = {"max_length": None, "pad_to_multiple_of": None}


def dap(
    session: TrainingSession, documents: Sequence[Document], replay: Sequence[Document], share: float
) -> "MicroBatchSFTTrainer":
    tokenizer = _row_tokenizer(session, _DOCUMENT_BLOCK)
    stream = list(tokenizer.stream(documents))
    blocks = tokenizer.blocks(stream)
    if wanted := replay_size(sum(map(len, stream)) - 1, share):
        general, size = [], 0
        for tokens in tokenizer.stream(drawn(replay, session.settings.seed)):
            general.append(tokens[: wanted + 1 - size])
            if (size := size + len(tokens)) > wanted:
                break
        blocks += tokenizer.blocks(general)
        session.counts["replayed_tokens"] = wanted
    return _supervised(session, [(block, block) for block in blocks])


def sft(session: TrainingSession, examples: Sequence[Example]) -> "MicroBatchSFTTrainer":
    tokenizer = _row_tokenizer(session)
    return _supervised(session, [row for example in examples for row in tokenizer.labelled(example)])


def dpo(
    session: TrainingSession, pairs: Sequence[Pair], held_out: Sequence[Pair], beta: float
) -> "PretokenizedDPOTrainer":
    tokenizer = _row_tokenizer(session)

    def encode(pairs: Sequence[Pair]) -> list[dict[str, Tokens]]:
        encoded = filter(None, (tokenizer.answers(each.prompt, each.chosen, each.rejected) for each in pairs))
        return [{"prompt_ids": prompt, "chosen_ids": a, "rejected_ids": b} for prompt, (a, b) in encoded]

    rows, held = _nonempty(encode(pairs), session), encode(held_out)
    if held_out and not held:
        raise InputError("The prompt of every held-out pair fills the length limit. Raise --max-length.")
    sides = ("chosen_ids", "rejected_ids")
    session.counts["tokens"] = sum(len(row[side]) for row in rows for side in sides)
    longest = max(len(row["prompt_ids"]) + len(row[side]) for row in rows + held for side in sides)
    micro_batch = range(1, max(1, session.memory.micro_batch_tokens // (2 * longest)) + 1)
    options: dict[str, Any] = {"beta": beta, "precompute_ref_log_probs": True, **_NO_TRUNCATION}
    kind = partial(PretokenizedDPOTrainer, longest=longest)
    return session.trainer(
        kind, DPOConfig, rows, held, micro_batch=micro_batch, row_tokens=2 * longest, **options
    )


def kto(session: TrainingSession, examples: Sequence[Example], mu: float, **options: Any) -> "KTOSFTTrainer":
    tokenizer = _row_tokenizer(session)
    rows: list[dict[str, Any]] = [
        {"prompt_ids": encoded[0], "completion_ids": encoded[1][0], "label": example.good}
        for example in examples
        if (encoded := tokenizer.answers(example.prompt, example.completion))
    ]
    if len({row["label"] for row in _nonempty(rows, session)}) < 2:
        label = "good" if rows[0]["label"] else "poor"
        raise InputError(f"All the rows are {label}, and KTO needs both kinds. Add the other, or use sft.")
    # trl reads them in order, and the reference point needs each prompt with its neighbour's answer.
    random.Random(session.settings.seed).shuffle(rows)
    size = session.batching(len(rows), _KTO_MICRO_BATCH).per_device
    for at in range(0, len(rows), size):
        group = rows[at : at + size]
        # A last row that is alone in its group takes the answer of the row before it.
        neighbours = [group[-1], *group[:-1]] if len(group) > 1 else [rows[at - 1]]
        for row, neighbour in zip(group, neighbours, strict=True):
            row["KL_completion_ids"] = neighbour["completion_ids"][
                : tokenizer.max_length - len(row["prompt_ids"])
            ]
    session.counts["tokens"] = sum(len(row["completion_ids"]) for row in rows)
    sides = ("completion_ids", "KL_completion_ids")
    longest = max(len(row["prompt_ids"]) + len(row[side]) for row in rows for side in sides)
    options |= {"precompute_ref_log_probs": True, **_NO_TRUNCATION}
    kind = partial(KTOSFTTrainer, mu=mu, longest=longest)
    return session.trainer(kind, KTOConfig, rows, micro_batch=_KTO_MICRO_BATCH, row_tokens=longest, **options)


def _supervised(
    session: TrainingSession, labelled: Sequence[tuple[Tokens, Tokens]]
) -> "MicroBatchSFTTrainer":
    rows = _nonempty([{"input_ids": tokens, "labels": labels} for tokens, labels in labelled], session)
    session.counts["tokens"] = sum(int(np.sum(labels[1:] != IGNORE_INDEX)) for _, labels in labelled)
    longest = max(len(tokens) for tokens, _ in labelled)
    budget = max(session.memory.micro_batch_tokens, longest)
    kind = partial(MicroBatchSFTTrainer, micro_batch_tokens=budget, longest=longest)
    return session.trainer(
        kind, SFTConfig, rows, row_tokens=longest, micro_batch_tokens=budget, **_NO_TRUNCATION
    )


def _row_tokenizer(session: TrainingSession, usual: int | None = None) -> RowTokenizer:
    length = session.settings.max_length or min(
        usual or session.tokenizer.context_length, session.tokenizer.context_length
    )
    return RowTokenizer(session.tokenizer, length, session.counts)


def _nonempty(rows: list[dict[str, Any]], session: TrainingSession) -> list[dict[str, Any]]:
    if not rows:
        limit = session.settings.max_length or session.tokenizer.context_length
        raise InputError(
            f"Every prompt fills the limit of {limit:,} tokens. Raise --max-length, or shorten them."
        )
    return rows


class _Pretokenized:
    def _prepare_dataset(self, dataset: Any, *_: Any) -> Any:
        return dataset


class MicroBatchSFTTrainer(_Pretokenized, SFTTrainer):
    micro_batch_tokens: int
    """A step's rows are computed this many tokens at a time. The loss is a sum, so the step is the same."""

    def __init__(self, micro_batch_tokens: int, longest: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.micro_batch_tokens = micro_batch_tokens
        # This makes the Trainer count a step's tokens, by which trl's loss is divided.
        self.model_accepts_loss_kwargs = True
        self.padding_cost = speed_up(self.model, longest)

    def training_step(self, model: Any, inputs: dict[str, torch.Tensor], num_items_in_batch: Any) -> Any:
        lengths = inputs["attention_mask"].sum(1).tolist()
        micro_batches = pack_micro_batches(lengths, self.micro_batch_tokens, self.padding_cost)
        # Processes exchange gradients after every micro-batch, so they must all make as many.
        most = self.accelerator.gather(torch.tensor([len(micro_batches)], device=self.args.device)).max()
        while len(micro_batches) < most:
            micro_batches.append([max(micro_batches, key=len).pop()])
        # trl divides a mixture of experts' load-balancing loss by this.
        self.current_gradient_accumulation_steps = len(micro_batches)
        loss = 0
        for rows in micro_batches:
            width = max(lengths[row] for row in rows)
            part = {name: tensor[rows, :width] for name, tensor in inputs.items()}
            loss += super().training_step(model, part, num_items_in_batch)
        return loss


def pack_micro_batches(lengths: Sequence[int], budget: int, padding_cost: float) -> list[list[int]]:
    """Row indices in groups of at most `budget` tokens, packed first-fit decreasing."""
    micro_batches: list[list[int]] = []
    rooms: list[float] = []
    for row in sorted(range(len(lengths)), key=lambda row: -lengths[row]):
        for at, rows in enumerate(micro_batches):
            if (size := lengths[row] + padding_cost * (lengths[rows[0]] - lengths[row])) <= rooms[at]:
                rows.append(row)
                rooms[at] -= size
                break
        else:
            micro_batches.append([row])
            rooms.append(budget - lengths[row])
    return micro_batches


class _WithReference(_Pretokenized):
    """trl computes the reference's log-probabilities once, while the trainer is being made."""

    accelerator: Any
    model: Any

    def __init__(self, longest: int, **arguments: Any) -> None:
        self.longest = longest
        super().__init__(**arguments)

    def _precompute_ref_logps(self, dataset: Any, name: str, batch_size: int) -> Any:
        if name == "train":
            speed_up(self.model, self.longest)
        batches = -(-len(dataset) // (batch_size * self.accelerator.num_processes))
        with progress("Reference", batches) as self._advance:
            return super()._precompute_ref_logps(dataset, name, batch_size)  # type: ignore[misc]

    def compute_ref_log_probs(self, model: Any, inputs: Any) -> Any:
        self._advance()
        return super().compute_ref_log_probs(model, inputs)  # type: ignore[misc]


class PretokenizedDPOTrainer(_WithReference, DPOTrainer):
    pass


class KTOSFTTrainer(_WithReference, KTOTrainer):
    def __init__(self, mu: float, **arguments: Any) -> None:
        self.mu = mu
        super().__init__(**arguments)

    def compute_loss(
        self, model: Any, inputs: dict[str, torch.Tensor], return_outputs: bool = False, **others: Any
    ) -> Any:
        """KTO's loss, plus mu times the mean over good rows of an answer's negative log-probability."""
        outputs = []
        # trl's last pass is the one over the rows themselves, so the second term costs nothing more.
        with model.register_forward_hook(lambda _model, _inputs, output: outputs.append(output)):
            loss = super().compute_loss(model, inputs, **others)
        good = outputs[-1].log_probs.sum(-1)[inputs["label"].bool()]
        return loss - self.mu * good.sum() / max(len(good), 1)
