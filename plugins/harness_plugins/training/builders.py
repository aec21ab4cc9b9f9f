"""The trl trainer of each built-in method, with its rows as tokens."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from trl import DPOConfig, KTOConfig, SFTConfig

from harness import InputError
from harness_adapters.engine.jobs import Tokens
from harness_plugins.training.mixing import drawn, replay_size
from harness_plugins.training.rows import Document, Example, Pair
from harness_plugins.training.session import Session
from harness_plugins.training.tokens import UNSCORED, Encoder
from harness_plugins.training.trainers import Dpo, Kto, Sft

_DOCUMENT_BLOCK = 1024
# KTO estimates its reference point from the rows that pass together, so no device changes their number.
_KTO_TOGETHER = range(2, 5)
# The rows are cut already, and no kernel in use needs round shapes.
_AS_THEY_ARE: dict[str, Any] = {"max_length": None, "pad_to_multiple_of": None}


def dap(session: Session, documents: Sequence[Document], replay: Sequence[Document], share: float) -> Sft:
    encoder = _encoder(session, _DOCUMENT_BLOCK)
    stream = list(encoder.stream(documents))
    blocks = encoder.blocks(stream)
    if wanted := replay_size(sum(map(len, stream)) - 1, share):
        general, size = [], 0
        for tokens in encoder.stream(drawn(replay, session.settings.seed)):
            general.append(tokens[: wanted + 1 - size])
            if (size := size + len(tokens)) > wanted:
                break
        blocks += encoder.blocks(general)
        session.counts["replayed_tokens"] = wanted
    return _supervised(session, [(block, block) for block in blocks])


def sft(session: Session, examples: Sequence[Example]) -> Sft:
    encoder = _encoder(session)
    return _supervised(session, [row for example in examples for row in encoder.labelled(example)])


def dpo(session: Session, pairs: Sequence[Pair], held_out: Sequence[Pair], beta: float) -> Dpo:
    encoder = _encoder(session)

    def encode(pairs: Sequence[Pair]) -> list[dict[str, Tokens]]:
        encoded = filter(None, (encoder.answers(each.prompt, each.chosen, each.rejected) for each in pairs))
        return [{"prompt_ids": prompt, "chosen_ids": a, "rejected_ids": b} for prompt, (a, b) in encoded]

    rows, held = _some(encode(pairs), session), encode(held_out)
    if held_out and not held:
        raise InputError("The prompt of every held-out pair fills the length limit. Raise --max-length.")
    sides = ("chosen_ids", "rejected_ids")
    session.counts["tokens"] = sum(len(row[side]) for row in rows for side in sides)
    longest = max(len(row["prompt_ids"]) + len(row[side]) for row in rows + held for side in sides)
    together = range(1, max(1, session.memory.pass_tokens // (2 * longest)) + 1)
    options: dict[str, Any] = {"beta": beta, "precompute_ref_log_probs": True, **_AS_THEY_ARE}
    kind = partial(Dpo, longest=longest)
    return session.trainer(kind, DPOConfig, rows, held, together=together, row_tokens=2 * longest, **options)


def kto(session: Session, examples: Sequence[Example], mu: float, **options: Any) -> Kto:
    encoder = _encoder(session)
    rows: list[dict[str, Any]] = [
        {"prompt_ids": encoded[0], "completion_ids": encoded[1][0], "label": example.good}
        for example in examples
        if (encoded := encoder.answers(example.prompt, example.completion))
    ]
    if len({row["label"] for row in _some(rows, session)}) < 2:
        label = "good" if rows[0]["label"] else "poor"
        raise InputError(f"All the rows are {label}, and KTO needs both kinds. Add the other, or use sft.")
    # trl reads them in order, and the reference point needs each prompt with its neighbour's answer.
    random.Random(session.settings.seed).shuffle(rows)
    size = session.batching(len(rows), _KTO_TOGETHER).together
    for at in range(0, len(rows), size):
        group = rows[at : at + size]
        for row, neighbour in zip(group, [group[-1], *group[:-1]], strict=True):
            row["KL_completion_ids"] = neighbour["completion_ids"][
                : encoder.max_length - len(row["prompt_ids"])
            ]
    session.counts["tokens"] = sum(len(row["completion_ids"]) for row in rows)
    sides = ("completion_ids", "KL_completion_ids")
    longest = max(len(row["prompt_ids"]) + len(row[side]) for row in rows for side in sides)
    options |= {"precompute_ref_log_probs": True, **_AS_THEY_ARE}
    kind = partial(Kto, mu=mu, longest=longest)
    return session.trainer(kind, KTOConfig, rows, together=_KTO_TOGETHER, row_tokens=longest, **options)


def _supervised(session: Session, labelled: Sequence[tuple[Tokens, Tokens]]) -> Sft:
    rows = _some([{"input_ids": tokens, "labels": labels} for tokens, labels in labelled], session)
    session.counts["tokens"] = sum(int(np.sum(labels[1:] != UNSCORED)) for _, labels in labelled)
    longest = max(len(tokens) for tokens, _ in labelled)
    budget = max(session.memory.pass_tokens, longest)
    kind = partial(Sft, pass_tokens=budget, longest=longest)
    return session.trainer(kind, SFTConfig, rows, row_tokens=longest, pass_tokens=budget, **_AS_THEY_ARE)


def _encoder(session: Session, usual: int | None = None) -> Encoder:
    length = session.settings.max_length or min(usual or session.codec.window, session.codec.window)
    return Encoder(session.codec, length, session.counts)


def _some(rows: list[dict[str, Any]], session: Session) -> list[dict[str, Any]]:
    if not rows:
        limit = session.settings.max_length or session.codec.window
        raise InputError(
            f"Every prompt fills the limit of {limit:,} tokens. Raise --max-length, or shorten them."
        )
    return rows
