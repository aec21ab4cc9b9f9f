"""Our side of a row: one operation, through the command and through the Python API."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import harness
from benchmarks.case import Case, Row
from benchmarks.free_model import PLUGIN
from benchmarks.timing import Timing, time_call, time_command


@dataclass(frozen=True)
class Ours:
    command: Timing | None
    api: Timing | None
    folder: Path
    """Holds what the operation wrote."""

    @property
    def first(self) -> Timing:
        return next(each for each in (self.command, self.api) if each)

    def outside_model(self) -> "Ours":
        """For a contestant whose own time says nothing."""
        command, api = (each and replace(each, model_seconds=None) for each in (self.command, self.api))
        return Ours(command, api, self.folder)

    def runs(self) -> dict[tuple[str, str], harness.Run]:
        """By task and model."""
        return {(run.task, run.model): run for run in harness.list_runs(self.folder / "runs")}

    @property
    def run(self) -> harness.Run:
        [only] = self.runs().values()
        return only


def time_both(case: Case, name: str, arguments: Sequence[object], work: Callable[[], object]) -> Ours:
    """Each way has a working folder of its own, so that neither finds the other's work done."""
    here, there = case.folder / name / "command", case.folder / name / "api"
    command = time_command(here, *arguments) if case.wants("command") else None
    api = time_call(there, work)[0] if case.wants("api") else None
    return Ours(command, api, here if command else there)


def time_operation(case: Case, command: str, /, *positional: object, **options: Any) -> Ours:
    """For a command whose function has its name and takes its arguments."""
    work = partial(api, command.replace(" ", "_").replace("-", "_"), *positional, **options)
    return time_both(case, command, [*command.split(), *positional, *flags(options)], work)


def time_eval(case: Case, name: str, task: object, model: object, **options: Any) -> Ours:
    options |= {"task": task, "model": model}
    timed = time_both(case, name, ["eval", *flags(options)], partial(api, "evaluate", **options))

    def in_model(timing: Timing | None, way: str) -> Timing | None:
        runs = harness.list_runs(timed.folder.with_name(way) / "runs") if timing else []
        if any(run.summary.failed for run in runs):
            raise RuntimeError(f"Items failed through the {way}")
        return timing and replace(timing, model_seconds=sum(run.summary.seconds.model for run in runs))

    return Ours(in_model(timed.command, "command"), in_model(timed.api, "api"), timed.folder)


def time_scoring(case: Case, name: str, task: str, rows: Sequence[Row], **options: object) -> Ours:
    """An evaluation of rows that hold their own `output`."""
    answers = case.write(
        f"{name}-answers.jsonl", ({"id": n, "output": row["output"]} for n, row in enumerate(rows))
    )
    items = (
        {key: value for key, value in row.items() if key != "output"} | {"id": n}
        for n, row in enumerate(rows)
    )
    file = case.task(name, task, items, **options)
    return time_eval(case, name, file, f"answers:{answers}", device=case.device).outside_model()


def free_runs(case: Case, tasks: Sequence[Path], models: int) -> list[harness.Run]:
    """Finished runs in `case.runs`, for a feature that starts from some."""
    names = [f"free:model-{n}" for n in range(models)]
    time_call(case.folder, partial(api, "evaluate", tasks, names, plugin=PLUGIN))
    return sorted(harness.list_runs(case.runs), key=lambda run: run.model)


def one_way(case: Case) -> Case:
    """For a side measurement, which need not be taken twice."""
    return replace(case, skipped=frozenset({"api"}))


def api(function: str, /, *positional: object, plugin: Path | None = None, **options: object) -> None:
    if plugin:
        harness.load_plugin(plugin)
    getattr(harness, function)(*positional, **options)


def flags(options: dict[str, Any]) -> list[object]:
    found: list[object] = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if short := {"task_options": "-T", "model_options": "-M"}.get(name):
            found += [short, *(f"{key}={each}" for key, each in value.items())]
        elif isinstance(value, bool):
            found.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            found += [f"--{flag}", *(value if isinstance(value, list) else [value])]
    return found
