"""The options that every trainer takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from harness import InputError

_MOST_RANK = 4096


@dataclass(frozen=True)
class Settings:
    """How to train.

    Args:
        epochs: Passes over the data.
        steps: Train for this many steps, whatever the epochs.
        learning_rate: By default 3e-4 for dap and sft and 5e-5 for dpo and kto; a tenth of that with --full.
        schedule: How the learning rate falls.
        warmup: The share of the steps over which the learning rate rises.
        batch_size: Rows in one step, over all processes. By default 8, or fewer where there are under 80
            rows.
        max_length: Tokens in one row. By default the model's window; for dap, at most 1,024.
        full: Train all the weights, not a LoRA.
        lora_rank: The rank of the LoRA.
        lora_alpha: The LoRA is scaled by alpha over its rank.
        lora_targets: The layers to adapt, such as q_proj,v_proj. By default every linear layer but the head.
        checkpoints: How many checkpoints to keep, evenly spaced.
        seed: Sets the LoRA's start, the order of the rows and the choice of replayed ones.
        dtype: float32, bfloat16 or float16. By default bfloat16 on a GPU that has it, else float32.
    """

    epochs: float = 3.0
    steps: int | None = None
    learning_rate: float | None = None
    schedule: Literal["cosine", "linear", "constant"] = "cosine"
    warmup: float = 0.03
    batch_size: int | None = None
    max_length: int | None = None
    full: bool = False
    lora_rank: int = 16
    lora_alpha: int = 32
    lora_targets: Sequence[str] | None = None
    checkpoints: int = 4
    seed: int = 0
    dtype: str | None = None

    def __post_init__(self) -> None:
        counts = ("steps", "batch_size", "max_length", "lora_rank", "lora_alpha", "checkpoints")
        check_positive(**{name: getattr(self, name) for name in ("epochs", "learning_rate", *counts)})
        check_share("warmup", self.warmup)
        if self.lora_rank > _MOST_RANK:
            raise InputError(
                f"The option lora_rank is {self.lora_rank}. Give at most {_MOST_RANK}, or use --full."
            )
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The option seed is {self.seed}. Give one from 0 to {2**32 - 1}.")


@dataclass(frozen=True)
class Wording:
    """How rows become prompts, as with the options of the same names in `harness eval`.

    Args:
        columns: Our names for the table's columns, such as prompt=Q,completion=A.
        template: A Jinja template over a row's cells, which makes its prompt.
        instruction: Text that stands before every prompt.
        chat: Use the model's chat template, where it has one.
        task: Read the tables as this task does, and learn its prompts and expected answers.
    """

    columns: Mapping[str, str] | None = None
    template: str | None = None
    instruction: str = ""
    chat: bool = True
    task: str | None = None
    task_options: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.task_options and not self.task:
            raise InputError("-T sets options of --task, and no task is named. Name one, or leave -T out.")


def check_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"The option {name} is {value}. Give a number above 0.")


def check_share(name: str, value: float, *, whole: bool = False) -> None:
    if not (0 <= value < 1 or (whole and value == 1)):
        raise InputError(f"The option {name} is {value}. Give a share between 0 and 1, such as 0.1 for 10%.")
