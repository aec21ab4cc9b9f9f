"""A study's tasks: each is a task of `harness eval`, with a name and options of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harness import InputError, Preset, Scorer, describe
from harness.options import bind, option_names, refuse_unknown
from harness.planning import BuiltTask, CommonOptions, build_task, find_tasks, scorer_factory, unfold_preset
from harness.registry import Entry, registry
from harness_plugins.studies.schema import TaskEntry, parse


@dataclass(frozen=True)
class StudyTask:
    name: str
    base: Entry
    options: Mapping[str, Any]

    @property
    def entry(self) -> Entry:
        target = self.base.load()
        return Entry(self.name, Preset(target, describe(target), self.options), self.base.origin)

    def build(self, **changes: Any) -> BuiltTask:
        return build_task(self.entry, changes)


def read_task(name: str, written: Mapping[str, Any]) -> StudyTask:
    parsed = parse(TaskEntry, written, "a task")
    entry = parsed.options
    base, *others = find_tasks(parsed.task, entry.get("encoding"))
    if others:
        raise InputError(f"That is a group of {len(others) + 1} tasks. Give each an entry, as {base.name}.")
    factory, *_ = unfold_preset(base.load())
    # Which scorers it has is known only once its data is read.
    scorers = map(scorer_factory, registry().entries("scorers"))
    known = set(option_names(CommonOptions)).union(*map(option_names, (factory, *scorers)))
    refuse_unknown(entry, known, "key", base.name)
    common = {key: value for key, value in entry.items() if key not in option_names(factory)}
    CommonOptions(**bind(CommonOptions, common, base.name))
    return StudyTask(name, base, entry)


def scorers_of(built: BuiltTask) -> list[Scorer]:
    """Built without opening their models. An option that neither they nor the task take is refused."""
    factories = list(map(scorer_factory, built.task.scorers))
    refuse_unknown(built.defaults, built.known.union(*map(option_names, factories)), "key", built.name)
    return [factory(**bind(factory, built.task.scorer_options, built.name)) for factory in factories]
