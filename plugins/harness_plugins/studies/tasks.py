"""A study's tasks: each is a task of `harness eval`, with a name and options of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harness import InputError, Preset, Scorer, describe
from harness.options import bind, option_names, refuse_unknown
from harness.planning import BuiltTask, CommonOptions, build_task, find_tasks
from harness.registry import Entry, registry
from harness_plugins.studies.entries import take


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


def read_task(name: str, entry: dict[str, Any]) -> StudyTask:
    base, *others = find_tasks(take(entry, "task", "short_qa"))
    if others:
        raise InputError(f"That is a group of {len(others) + 1} tasks. Give each an entry, as {base.name}.")
    factory = base.load()
    while isinstance(factory, Preset):
        factory = registry().load("tasks", factory.base) if isinstance(factory.base, str) else factory.base
    # Which scorers it has is known only once its data is read.
    scorers = (registry().load("scorers", each) for each in registry().entries("scorers"))
    known = {key for each in (factory, CommonOptions, *scorers) for key in option_names(each)}
    refuse_unknown(entry, known, "key", base.name)
    common = {key: value for key, value in entry.items() if key not in option_names(factory)}
    CommonOptions(**bind(CommonOptions, common, base.name))
    return StudyTask(name, base, entry)


def scorers_of(ready: BuiltTask) -> list[Scorer]:
    """Built without opening their models. An option that neither they nor the task take is refused."""
    factories = [registry().load("scorers", str(name)) for name in ready.task.scorers]
    refuse_unknown(ready.defaults, ready.known.union(*map(option_names, factories)), "key", ready.name)
    return [factory(**bind(factory, ready.task.scorer_options, ready.name)) for factory in factories]
