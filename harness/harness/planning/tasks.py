"""Builds a task from its name and options, and applies the options that every task takes."""

import inspect
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.files import fingerprint
from harness.options import bind, convert, option_names
from harness.planning.sampling import covering_labels, stratified_sample, with_samples, with_shots
from harness.planning.task_files import read_task_file
from harness.registry import PYTHON, Entry, registry
from harness.tables import Table
from harness.tables.limits import check_shape
from harness.tasks import Item, Preset, Task, describe, identity_of

TaskName = str | Path | Entry | Preset | Task | Callable[..., Task]


@dataclass(frozen=True)
class CommonOptions:
    """What every task takes. A factory that names one of these gets it and applies it itself.

    Args:
        columns: Which column serves which role, such as question=Q,expected=A.
        template: A Jinja template over a row's cells, which makes its question.
        sheet: The sheet to read from a workbook.
        shots_data: A table of few-shot examples, laid out like the data.
        instruction: Replaces the task's own instruction. Empty for none.
        chat: Whether to use the model's chat template.
        max_tokens: The most tokens in a reply.
        reasoning_tokens: The most tokens that a reasoning model may spend before its answer.
        stop: Strings that end a reply, separated by commas.
        temperature: The sampling temperature. By default decoding is greedy.
        top_p: Nucleus sampling's cut-off, above 0 and up to 1.
        seed: The seed for sampling.
        samples: How many replies to sample for each item. It needs a temperature.
        scorers: Scorers to add, from `harness list scorers`.
        only_scorers: Scorers to use in place of the task's own.
        primary: The metric that decides the verdict.
    """

    data: Any = None
    columns: Mapping[str, str] | None = None
    template: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    limit: int | None = None
    first: int | None = None
    shots: int | None = None
    shots_data: str | None = None
    system: str | None = None
    instruction: str | None = None
    chat: bool | None = None
    max_tokens: int | None = None
    reasoning_tokens: int | None = None
    stop: tuple[str, ...] | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    samples: int = 1
    scorers: Sequence[Any] = ()
    only_scorers: Sequence[Any] = ()
    primary: str | None = None

    def __post_init__(self) -> None:
        if self.limit is not None and self.first is not None:
            raise InputError("--limit takes a sample, and --first the first rows. Give one of them.")
        minimums = {
            "limit": 1,
            "first": 1,
            "shots": 0,
            "reasoning_tokens": 0,
            "max_tokens": 1,
            "temperature": 0,
            "samples": 1,
        }
        for name, least in minimums.items():
            if (value := getattr(self, name)) is not None and not least <= value < math.inf:
                raise InputError(f"The option {name} is {value}. Give {least} or more.")
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise InputError(f"The option top_p is {self.top_p}. Give a number above 0, up to 1.")

    @property
    def stops(self) -> tuple[str, ...] | None:
        return None if self.stop is None else tuple(stop.replace("\\n", "\n") for stop in self.stop if stop)


@dataclass(frozen=True)
class BuiltTask:
    name: str
    description: str
    origin: str
    task: Task
    all_items: Sequence[Item]
    """Its items before the limit, in order."""
    table: Table | None
    """The data that its options named."""
    samples: int
    options: Mapping[str, Any]
    """The user's options over its presets'."""
    known: frozenset[str]
    """The options that it takes, its scorers' aside."""
    defaults: frozenset[str]
    """The options that its presets set."""
    spec: str = ""
    """What `--task` named, unless that was a Python object."""

    @cached_property
    def fingerprint(self) -> str:
        return items_fingerprint(self.task.items)


def find_tasks(name: TaskName, encoding: str | None = None) -> list[Entry]:
    """What `--task` names: a registered task, whatever a plugin resolves, or a task file."""
    if isinstance(name, Entry):
        return [name]
    if isinstance(name, Task):
        task = name
        return [Entry("task", lambda: task, PYTHON)]
    if callable(name) or isinstance(name, Preset):
        return [Entry(getattr(name, "__name__", "task"), name, PYTHON)]
    if not isinstance(name, str | Path):
        raise InputError(
            f"A task can't be of type {type(name).__name__}. Give a name or a harness.Task. "
            'For rows, call harness.evaluate("short_qa", model, data=rows).'
        )
    name = str(name)
    if name not in registry().entries("tasks"):
        if resolved := registry().resolve_tasks(name):
            return resolved
        if name.lower().endswith((".yaml", ".yml")):
            return [Entry(*read_task_file(Path(name), encoding), Path(name).name)]
        if Path(name).is_file():
            raise InputError(f"{name} is no task file. For a table, use: --task short_qa --data {name}")
    return [registry().entry("tasks", name)]


def build_task(
    entry: Entry, given: Mapping[str, Any], adjust: Callable[[Table], Table] = lambda table: table
) -> BuiltTask:
    """Call a task's factory and apply the common options. `adjust` has the last word on its table."""
    target = entry.load()
    factory, options, defaults = unfold_preset(target, given)
    own = set(option_names(factory))
    if "limit" in own and options.get("first") and "first" not in own:
        # A factory that applies the limit itself, as lm-eval's do, takes its first rows.
        options["limit"] = options.pop("first")
    for_all = {name: value for name, value in options.items() if name not in own - {"data"}}
    common = CommonOptions(**bind(CommonOptions, for_all, entry.name))
    table = _table(factory, common, common.data, entry.name)
    table = table and adjust(table)
    task = _call(factory, options, table, entry.name)
    if common.shots_data and (task.shots if common.shots is None else common.shots):
        examples = _table(factory, common, common.shots_data, entry.name)
        found = _call(factory, options, examples and replace(examples, split="train"), entry.name)
        task = replace(task, examples=found.items, examples_by_group=False)
    count = min(len(task.items), common.limit or common.first or len(task.items))
    check_shape(f"The task, with {common.samples:,} samples of each item,", rows=count * common.samples)
    description = describe(target)
    if "data" in given:
        # The first sentence says what a task does. The rest may be about its default data.
        description = re.split(r"(?<=\.) (?=[A-Z])", description)[0]
    return BuiltTask(
        name=entry.name,
        description=description,
        origin=entry.origin,
        task=_apply(task, common, options, shots_done="shots" in own),
        all_items=task.items,
        table=table if common.data is not None else None,
        samples=common.samples,
        options=options,
        known=frozenset(own | set(option_names(CommonOptions))),
        defaults=defaults,
    )


def items_fingerprint(items: Sequence[Item]) -> str:
    """Equal when items and references are, in any order, however they are put to the model."""
    try:
        return fingerprint([identity_of(item) for item in sorted(items, key=lambda item: item.id)])
    except TypeError as error:
        raise InputError(f"An item's data can't be stored ({error}). Give only what JSON can hold.") from None


def scorer_list(options: Mapping[str, Any], key: str) -> list[Any]:
    """An option that lists scorers: typed names, one function, or a list of names and functions."""
    value = options.get(key, ())
    found: list[Any] = [value] if callable(value) else convert(key, value, list[Any])
    return found


def unfold_preset(
    target: Any, given: Mapping[str, Any] = {}
) -> tuple[Callable[..., Task], dict[str, Any], frozenset[str]]:
    """The function under a preset or task file, the given options over theirs, and the names of theirs."""
    options, defaults = dict(given), set[str]()
    for _ in range(16):
        if not isinstance(target, Preset):
            lists = {key: scorer_list(options, key) for key in ("scorers", "only_scorers") if key in options}
            return target, options | lists, frozenset(defaults)
        preset = {**target.options, **({} if "data" in options else target.with_own_data)}
        defaults |= preset.keys()
        options = {
            **preset,
            **options,
            "scorers": scorer_list(preset, "scorers") + scorer_list(options, "scorers"),
        }
        target = registry().load("tasks", target.base) if isinstance(target.base, str) else target.base
    raise InputError("A task is built on itself. Name a general task, such as short_qa, as its base.")


def _table(factory: Callable[..., Task], common: CommonOptions, data: Any, name: str) -> Table | None:
    """The user's data or else the factory's default, with the options on how to read it."""
    parameter = inspect.signature(factory).parameters.get("data")
    if parameter is None and (data is not None or common.columns or common.template):
        raise InputError(f"The task {name} reads no table. Leave out --data, columns and template.")
    if data is None and parameter and parameter.default is not parameter.empty:
        data = parameter.default
    if data is None:
        return None
    layout = {
        key: value for key in ("columns", "template", "sheet", "encoding") if (value := getattr(common, key))
    }
    return replace(data if isinstance(data, Table) else Table(data), **layout)


def _call(factory: Callable[..., Task], options: Mapping[str, Any], table: Table | None, name: str) -> Task:
    task = factory(**bind(factory, {**options, "data": table} if table else options, name))
    if not isinstance(task, Task):
        raise InputError(f"The task {name} returned {type(task).__name__}. Make it return a harness.Task.")
    if not task.items:
        raise InputError(f"The task {name} has no items. Check its data.")
    [(repeated, count)] = Counter(item.id for item in task.items).most_common(1)
    if count > 1:
        raise InputError(f'The task {name} has {count} items with the id "{repeated}". Make the ids unique.')
    return task


def _apply(task: Task, common: CommonOptions, options: Mapping[str, Any], shots_done: bool) -> Task:
    def set_of(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(common, name)) is not None}

    items = stratified_sample(task.items, common.limit) if common.limit else task.items[: common.first]
    shots = task.shots if common.shots is None else common.shots
    if shots and not shots_done:
        # Taken from the end, they are the same under any limit, and few items need others.
        examples = task.examples or task.items[::-1]
        # A benchmark's own examples keep their published order.
        if examples[0].labels or not task.examples:
            examples = covering_labels(examples)
        items = with_shots(items, examples, shots, task.examples_by_group)
    if wording := set_of("system", "instruction", "chat"):
        items = [replace(item, prompt=replace(item.prompt, **wording)) for item in items]
    decoding = replace(task.decoding, **set_of("max_tokens", "temperature", "top_p", "seed"))
    chosen = "max_tokens" in options
    # A user's max_tokens is the whole budget.
    decoding = replace(
        decoding, default_budget=not chosen, reasoning_tokens=0 if chosen else decoding.reasoning_tokens
    )
    decoding = replace(decoding, **set_of("reasoning_tokens"))
    if common.stops is not None:
        decoding = replace(decoding, stop=common.stops)
    if common.samples > 1:
        if not decoding.temperature:
            raise InputError("Greedy samples would all be the same. Add -T temperature=0.7, or drop samples.")
        items = with_samples(items, common.samples)
    return replace(
        task,
        items=items,
        shots=shots,
        examples=(),
        decoding=decoding,
        scorers=list(dict.fromkeys([*(common.only_scorers or task.scorers), *common.scorers])),
        scorer_options={**task.scorer_options, **options},
        primary=common.primary or ("" if common.only_scorers else task.primary),
    )
