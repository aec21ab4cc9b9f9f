"""The built-in trainers. Each reads and mixes its rows, and leaves the slow imports to `trainers`."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from harness import InputError
from harness_plugins.training.data import Data, replayed, split
from harness_plugins.training.plan import Recipe, check_positive, check_share

if TYPE_CHECKING:
    from harness_plugins.training.session import TrainingSession

_PREFERENCE_RATE = 5e-5
_MAX_REPLAY_SHARE = 0.99


def dap(data: Data, *, replay: Data | None = None, replay_share: float | None = None) -> Recipe:
    """Domain-adaptive pre-training: continue pre-training on your documents.

    Args:
        data: Tables with a column `text`, text files, folders of them, or corpora.
        replay: General text to mix in, against catastrophic forgetting.
        replay_share: Its share of the tokens: 0.1 by default.
    """
    share = _replay_share(replay, replay_share, 0.1)
    rows = {"data": data.documents(), "replay": replay.documents() if replay else []}
    return Recipe(rows, _builder("dap", rows["data"], rows["replay"], share))


def sft(
    data: Data,
    *,
    replay: Data | None = None,
    replay_share: float | None = None,
    sft_share: float | None = None,
    seed: int = 0,
) -> Recipe:
    """Supervised fine-tuning on prompts and answers, with the loss on the answers only.

    Args:
        data: Tables with the columns `prompt` and `completion`, or `messages`.
        replay: General examples to mix in, against catastrophic forgetting.
        replay_share: Their share of the rows: 0.02 by default.
        sft_share: Use only this share of the good rows. `kto` with the same share takes the rest.
    """
    share = _replay_share(replay, replay_share, 0.02)
    examples = data.examples(labels=None)
    if sft_share is not None:
        check_share("sft_share", sft_share, whole=True)
        examples = split([each for each in examples if each.good], sft_share)[0]
        if not examples:
            raise InputError(f"A share of {sft_share} of the good rows is none. Raise it, or add good rows.")
    elif poor := sum(not each.good for each in examples):
        raise InputError(
            f"{poor:,} rows are labelled false. Add --sft-share 1 to learn from the good ones alone, "
            "or --columns label= if the label means something else."
        )
    pool = [each for each in replay.examples(labels=None) if each.good] if replay else []
    if replay and not pool:
        raise InputError("Every row of the replay data is labelled false. Give good examples to replay.")
    general = replayed(pool, len(examples), share, seed)
    return Recipe({"data": examples, "replay": general}, _builder("sft", examples + general))


def dpo(
    data: Data,
    *,
    beta: float = 0.1,
    replay: Data | None = None,
    replay_share: float | None = None,
    held_out: Data | None = None,
    held_out_share: float = 0.1,
    seed: int = 0,
) -> Recipe:
    """Direct preference optimization on pairs of a chosen and a rejected answer.

    Args:
        data: Tables with the columns `prompt`, `chosen` and `rejected`.
        beta: The strength of the KL penalty that keeps the model near the one it started from.
        replay: General pairs to mix in, against catastrophic forgetting.
        replay_share: Their share of the rows: 0.02 by default.
        held_out: The pairs that pick the best checkpoint, by reward accuracy.
        held_out_share: Without those, the share of the prompts to hold out. With 0, the last step is kept.
    """
    check_positive(beta=beta)
    check_share("held_out_share", held_out_share)
    share = _replay_share(replay, replay_share, 0.02)
    held, pairs = (held_out.pairs(), data.pairs()) if held_out else split(data.pairs(), held_out_share)
    general = replayed(replay.pairs() if replay else [], len(pairs), share, seed)
    return Recipe(
        {"data": pairs, "replay": general, "held_out": held},
        _builder("dpo", pairs + general, held, beta),
        learning_rate=_PREFERENCE_RATE,
        best_by="rewards/accuracies" if held else None,
    )


def kto(
    data: Data,
    *,
    poor: Data | None = None,
    sft_share: float = 0.0,
    mu: float = 0.01,
    beta: float = 0.1,
    desirable_weight: float = 1.0,
    undesirable_weight: float = 1.0,
) -> Recipe:
    """Kahneman-Tversky optimization on unpaired good and poor answers, plus an SFT loss.

    Args:
        data: Tables with the columns `prompt`, `completion` and `label`. With --poor, `label` may be absent.
        poor: Examples that are all undesirable.
        sft_share: Leave out the good rows that `sft` took with the same share.
        mu: The weight of the SFT loss, which is summed over an answer's tokens. 0 gives plain KTO.
        beta: The strength of the KL penalty that keeps the model near the one it started from.
        desirable_weight: The weight of a good row in the KTO loss.
        undesirable_weight: The weight of a poor row.
    """
    check_positive(beta=beta, desirable_weight=desirable_weight, undesirable_weight=undesirable_weight)
    check_share("sft_share", sft_share)
    if not 0 <= mu < math.inf:
        raise InputError(f"The option mu is {mu}. Give 0 or more.")
    examples = data.examples(labels=None if poor else True)
    own = split([each for each in examples if each.good], sft_share)[1]
    own += [each for each in examples if not each.good]
    added = [replace(each, good=False) for each in poor.examples()] if poor else []
    weights = {"desirable_weight": desirable_weight, "undesirable_weight": undesirable_weight}
    return Recipe(
        {"data": own, "poor": added},
        _builder("kto", own + added, mu=mu, beta=beta, **weights),
        learning_rate=_PREFERENCE_RATE,
    )


def _replay_share(replay: Data | None, share: float | None, usual: float) -> float:
    if share is None:
        return usual if replay else 0.0
    check_share("replay_share", share)
    if share > _MAX_REPLAY_SHARE:
        raise InputError(f"The option replay_share is {share}. Give at most {_MAX_REPLAY_SHARE}.")
    if share and not replay:
        raise InputError("The option replay_share has nothing to replay. Name general data with --replay.")
    return share


def _builder(name: str, *arguments: Any, **options: Any) -> Callable[["TrainingSession"], Any]:
    def build(session: "TrainingSession") -> Any:
        from harness_plugins.training import trainers

        return getattr(trainers, name)(session, *arguments, **options)

    return build
