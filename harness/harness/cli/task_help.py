"""The `-T` options of the tasks that `harness eval --help` is given, from their signatures and docstrings."""

import argparse
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Any, Literal, get_args, get_origin

from harness.errors import InputError
from harness.options import option_help, option_names
from harness.planning.plans import plan
from harness.planning.scorers import scorer_factory
from harness.planning.tasks import CommonOptions, build_task, find_tasks, scorer_list, unfold_preset
from harness.registry import Entry
from harness.tables import Table
from harness.tasks import Task, describe
from harness.terminal import print_line, print_table

_COLUMNS = ["Option", "Default", "Meaning"]
_COMMON = option_help(CommonOptions)


def print_task_help(arguments: Sequence[str]) -> None:
    """Describe each task that a command line of `eval` names. The line need not be complete."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--task", nargs="*", action="extend", default=[])
    parser.add_argument("--encoding", nargs="?")
    given, _ = parser.parse_known_args(arguments)
    entries = [entry for name in dict.fromkeys(given.task) for entry in find_tasks(name, given.encoding)]
    for entry in entries:
        print_line(f"\nTask {entry.name}: {describe(entry.load())}".strip(" :") + "\n")
        if rows := list(_rows(entry)):
            print_table(_COLUMNS, rows)
    if entries:
        names = [each.name for each in fields(CommonOptions) if each.name not in option_names(plan)]
        common = [(f"-T {name}", _COMMON.get(name, "")) for name in names]
        print_table(["Option", "Meaning"], common, "Options of every task")


def _rows(entry: Entry) -> Iterator[tuple[str, str, str]]:
    """The task's own options, its scorers', and the common ones that it sets."""
    factory, defaults, _ = unfold_preset(entry.load())
    options = dict(_options(factory))
    data = defaults.get("data", options.get("data", (None,))[0])
    scorers = [*scorer_list(defaults, "only_scorers"), *scorer_list(defaults, "scorers")]
    if task := _built(entry, data):
        scorers = list(task.scorers)
        defaults = {**task.scorer_options, **defaults, "only_scorers": scorers, "scorers": ()}
        defaults.setdefault("shots", task.shots or None)
        if "max_tokens" not in defaults and task.requests is Task.requests:
            defaults["max_tokens"] = task.decoding.max_tokens
    for scorer in scorers:
        for name, (default, meaning) in _options(scorer_factory(scorer)):
            if name not in option_names(plan):
                options.setdefault(name, (default, f"For the scorer {_as_typed(scorer)}. {meaning}"))
    for name in option_names(CommonOptions):
        if defaults.get(name):
            options.setdefault(name, (None, ""))
    flags = option_help(plan)
    for name, (default, meaning) in options.items():
        typed = f"--{name}" if name in flags else f"-T {name}"
        yield (
            typed,
            _as_typed(defaults.get(name, default)),
            meaning or flags.get(name) or _COMMON.get(name, ""),
        )


def _built(entry: Entry, data: Any) -> Task | None:
    """Only a task's result names its scorers. It is built if its data is local, so help downloads nothing."""
    with suppress(InputError):
        table = Table(data) if isinstance(data, str) else data
        if isinstance(table, Table) and table.path and table.path.is_file():
            return build_task(entry, {}).task
    return None


def _options(factory: Callable[..., Any]) -> Iterator[tuple[str, tuple[Any, str]]]:
    """Each option's name, with its default and meaning."""
    parameters, meanings = inspect.signature(factory, eval_str=True).parameters, option_help(factory)
    for name in option_names(factory):
        kind = parameters[name].annotation
        literals = [each for each in (kind, *get_args(kind)) if get_origin(each) is Literal]
        choices = ", ".join(str(choice) for each in literals for choice in get_args(each))
        meaning = meanings.get(name, "") + (f" One of: {choices}." if choices else "")
        yield name, (parameters[name].default, meaning.strip())


def _as_typed(default: Any) -> str:
    match default:
        case inspect.Parameter.empty:
            return "required"
        case None:
            return ""
        case bool():
            return str(default).lower()
        case Table():
            return default.name
        case Mapping():
            return ",".join(f"{key}={value}" for key, value in default.items())
        case list() | tuple():
            return ",".join(map(_as_typed, default))
    return str(getattr(default, "__name__", None) or getattr(default, "name", default))
