"""A training's settings and recipe: checks the options and reads the data, without loading a model."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from harness import InputError
from harness.files import digest, fingerprint
from harness.options import as_json, bind, option_names, refuse_unknown
from harness.registry import DISTRIBUTION, Entry, registry
from harness.store import DataRecord
from harness_plugins.training.data import Data, PromptOptions

if TYPE_CHECKING:
    from harness_plugins.training.session import TrainingSession

_MAX_RANK = 4096


@dataclass(frozen=True)
class TrainingSettings:
    """How to train.

    Args:
        epochs: Passes over the data.
        steps: Train for this many steps, whatever the epochs.
        learning_rate: By default 3e-4 for dap and sft and 5e-5 for dpo and kto; a tenth of that with --full.
        schedule: The learning rate schedule.
        warmup: The share of the steps over which the learning rate rises.
        batch_size: Rows in one step, over all processes. By default 8, or fewer where there are under 80
            rows.
        max_length: Tokens in one row. By default the model's context length; for dap, at most 1,024.
        full: Train all the weights, not a LoRA adapter.
        load_in_4bit: QLoRA: keep the base model in 4 bits (NF4). The output is evaluated on that base too.
        lora_rank: The rank of the LoRA.
        lora_alpha: The LoRA is scaled by alpha over its rank.
        lora_targets: The layers to adapt, such as q_proj,v_proj. By default every linear layer but the head.
        checkpoints: How many checkpoints to keep, evenly spaced.
        seed: Seeds the LoRA initialization, the order of the rows and the choice of replayed ones.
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
    load_in_4bit: bool = False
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
        if self.lora_rank > _MAX_RANK:
            raise InputError(
                f"The option lora_rank is {self.lora_rank}. Give at most {_MAX_RANK}, or use --full."
            )
        if self.full and self.load_in_4bit:
            raise InputError("4-bit weights can't be trained. Leave out --full or --load-in-4bit.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The option seed is {self.seed}. Give one from 0 to {2**32 - 1}.")


def check_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"The option {name} is {value}. Give a number above 0.")


def check_share(name: str, value: float, *, whole: bool = False) -> None:
    if not (0 <= value < 1 or (whole and value == 1)):
        raise InputError(f"The option {name} is {value}. Give a share between 0 and 1, such as 0.1 for 10%.")


@dataclass(frozen=True)
class Recipe:
    """Rows, and how to learn from them. Making one imports nothing slow."""

    rows: Mapping[str, Sequence[Any]]
    """JSON-like values or dataclasses, under "data" or the name of the option that they come from."""
    build: Callable[["TrainingSession"], Any]
    """Makes the trl trainer, with `TrainingSession.trainer`."""
    learning_rate: float = 3e-4
    """The default for a LoRA. Full weights get a tenth of it."""
    best_by: str | None = None
    """The measure on held-out rows, as trl names it, whose highest value picks the output's checkpoint."""


@dataclass(frozen=True)
class TrainingPlan:
    method: str
    recipe: Recipe
    settings: TrainingSettings
    options: Mapping[str, Any]
    """The settings, the prompt options and the trainer's own options, as JSON."""
    data: list[DataRecord]
    origin: str
    code: str
    """The hash of a plugin's trainer, which is often edited in place under one version number."""
    column_roles: Sequence[str]


def read_options(method: str, options: Mapping[str, Any]) -> tuple[Entry, TrainingSettings, PromptOptions]:
    """The trainer and its common options, checked without reading any data."""
    entry = registry().entry("trainers", method)
    known = [
        *option_names(TrainingSettings),
        *option_names(PromptOptions),
        *option_names(entry.load(), skip=1),
    ]
    refuse_unknown(options, known, "option", f"train {method}")
    return (
        entry,
        TrainingSettings(**bind(TrainingSettings, options, method)),
        PromptOptions(**bind(PromptOptions, options, method)),
    )


def plan(method: str, data: Any, **options: Any) -> TrainingPlan:
    """Raises `InputError` for anything wrong with the options or the data."""
    entry, settings, prompt_options = read_options(method, options)
    factory = entry.load()
    tables = {"data": Data.of(data, prompt_options)}
    for name in data_options(factory):
        if (given := options.pop(name, None)) is not None:
            # General data has a layout and instructions of its own.
            general = PromptOptions(encoding=prompt_options.encoding, chat=prompt_options.chat)
            tables[name] = Data.of(given, general if name == "replay" else prompt_options)
    own = bind(factory, options, method, skip=1)
    recipe = factory(tables["data"], **own | {name: tables[name] for name in own if name in tables})
    if not isinstance(recipe, Recipe):
        raise InputError(f"The trainer {method} from {entry.origin} must return a harness.Recipe.")
    records = [
        DataRecord(role, tables.get(role, tables["data"]).sources, len(rows), _fingerprint(rows))
        for role, rows in recipe.rows.items()
        if rows
    ]
    stored = (
        asdict(settings) | asdict(prompt_options) | {n: own[n] for n in own if n not in data_options(factory)}
    )
    source = getattr(inspect.getmodule(factory), "__file__", None)
    code = digest(Path(source)) if source and not entry.origin.startswith(DISTRIBUTION) else ""
    roles = [line for each in tables.values() for line in each.column_roles()]
    return TrainingPlan(method, recipe, settings, as_json(stored), records, entry.origin, code, roles)


def data_options(factory: Any) -> list[str]:
    """The options of a trainer that name more data."""
    _, *parameters = inspect.signature(factory, eval_str=True).parameters.values()
    return [each.name for each in parameters if Data in (each.annotation, *get_args(each.annotation))]


def _fingerprint(rows: Any) -> str:
    return fingerprint([fingerprint(row) for row in rows])
