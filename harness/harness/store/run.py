"""A run is a folder. Everything after an evaluation reads only this."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from harness.errors import InputError, unknown
from harness.files import fingerprint, replacing
from harness.metrics import Estimate, Metric
from harness.store import display
from harness.store.jsonfiles import json_lines, json_text, read_json, read_lines, write_json, write_lines
from harness.store.locks import locked
from harness.store.records import FORMAT, Input, Manifest, ScoredItem, Summary
from harness.tasks import Item

log = logging.getLogger(__name__)

DEFAULT_RUNS = Path("runs")
_FORMAT_1_DATA = ("choices", "right", "lettered", "labels", "fields", "unanswerable", "right_sources")


@dataclass(frozen=True)
class Run:
    """A stored run. Each file is read when first needed, so later changes may need a new `Run`."""

    folder: Path

    @cached_property
    def manifest(self) -> Manifest:
        return read_json(self.folder / "manifest.json", Manifest, FORMAT)

    @property
    def log(self) -> Path:
        """Where the model's outputs are appended."""
        return self.folder / "outputs.jsonl"

    @cached_property
    def finished(self) -> bool:
        """Whether it was scored. A finished run may still have failed items."""
        return (self.folder / "summary.json").exists()

    @cached_property
    def summary(self) -> Summary:
        self._require_finished()
        return read_json(self.folder / "summary.json", Summary, FORMAT)

    def items(self, *, wrong: bool = False, failed: bool = False) -> list[ScoredItem]:
        """All items, or only the wrong answers and the failures, as asked."""
        self._require_finished()
        items = read_lines(self.folder / "items.jsonl", ScoredItem)
        if not (wrong or failed):
            return items
        metric = self.right_or_wrong_metric
        if wrong and metric is None and self.summary.definitions:
            raise InputError(f"{self.task} scores answers by degree, so none is plainly wrong. Use --items.")
        return [
            item
            for item in items
            if (failed and item.error) or (wrong and metric and metric.is_wrong(item.scores.get(metric.name)))
        ]

    @cached_property
    def right_or_wrong_metric(self) -> Metric | None:
        """The metric by which `show --wrong` and `correct` take an answer to be right or wrong."""
        defined = {metric.name: metric for metric in self.summary.definitions}
        primary = defined.get(self.summary.primary)
        if primary and primary.pass_mark is not None:
            return primary
        if "accuracy" in defined:
            return defined["accuracy"]
        if primary and primary.better != "neither":
            scores = {item.scores[primary.name] for item in self.items() if primary.name in item.scores}
            if scores and scores <= {0, 1}:
                return primary
        return next((metric for metric in defined.values() if metric.pass_mark is not None), None)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each item and a column for each metric."""
        return display.data_frame(self)

    def __repr__(self) -> str:
        try:
            return display.as_text(self)
        except (InputError, OSError):
            return f"<Run {self.folder}>"

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def inputs(self) -> list[Input]:
        """The items as the task gave them, with the keys of their requests."""
        if not (path := self.folder / "inputs.jsonl").exists():
            raise InputError(
                f"Run {self.id} was imported or has lost its inputs, so it can't be scored again. "
                "Evaluate the model here."
            )
        inputs = read_lines(path, Input)
        return inputs if self.manifest.format > 1 else [_from_format_1(each) for each in inputs]

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def task(self) -> str:
        return self.manifest.task.name

    @property
    def model(self) -> str:
        return self.manifest.model.name

    @property
    def complete(self) -> bool:
        """Whether every item has a score, so that the run can be ranked."""
        return self.finished and not self.summary.failed and not self.stopped_early

    @property
    def stopped_early(self) -> bool:
        """Whether --until-verdict left some of its items out."""
        stopping = self.summary.stopping if self.finished else None
        return stopping is not None and self.summary.n < stopping.total

    @property
    def metrics(self) -> Mapping[str, Estimate]:
        return self.summary.metrics

    def as_json(self) -> dict[str, Any]:
        """The run as `--json` prints it."""
        summary = self.summary if self.finished else Summary(self.manifest.task.n, 0, "", {}, ())
        return {
            "id": self.id,
            "task": self.task,
            "model": self.model,
            "complete": self.complete,
            "finished": self.finished,
            "folder": str(self.folder.resolve()),
            "items": str(self.folder.resolve() / "items.jsonl") if self.finished else None,
            **msgspec.to_builtins(summary),
            "manifest": msgspec.to_builtins(self.manifest),
        }

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the run against other commands."""
        with locked(
            self.folder.resolve().parent / ".locks" / self.folder.resolve().name, f"run {self.folder.name}"
        ):
            for draft in self.folder.glob(".*.part"):  # Left by a kill.
                draft.unlink()
            yield

    def save_manifest(self, manifest: Manifest) -> None:
        write_json(self.folder / "manifest.json", manifest)

    def save_inputs(self, inputs: Iterable[Input]) -> None:
        write_lines(self.folder / "inputs.jsonl", inputs)

    def reopen(self) -> None:
        """Make the run unfinished, before anything that its summary rests on changes."""
        (self.folder / "summary.json").unlink(missing_ok=True)

    def save_scores(
        self, manifest: Manifest, items: Iterable[ScoredItem], summary: Summary, inputs: Iterable[Input] = ()
    ) -> "Run":
        """A full disk leaves the old scores, and a summary never stands beside other items."""
        contents = {
            "summary.json": [json_text(summary)],
            "items.jsonl": json_lines(items),
            "manifest.json": [json_text(manifest)],
            **({"inputs.jsonl": json_lines(inputs)} if inputs else {}),
        }
        # The drafts take their places in the opposite order, so the summary comes last.
        with ExitStack() as drafts:
            for name, pieces in contents.items():
                file = drafts.enter_context(replacing(self.folder / name))
                file.writelines(pieces)
                file.flush()
            self.reopen()
        return Run(self.folder)

    def _require_finished(self) -> None:
        if not self.finished:
            raise InputError(
                f"Run {self.id} is not finished. Run its `harness eval` command again to resume."
            )


RunName = Run | str | Path


def _from_format_1(stored: Input) -> Input:
    """Format 1 kept in an item's `data` what now has typed fields."""
    typed = {}
    for each in fields(Item):
        if each.name in _FORMAT_1_DATA and each.name in stored.item.data:
            # A plugin's own key may have the same name, and any type.
            with suppress(msgspec.ValidationError):
                typed[each.name] = msgspec.convert(stored.item.data[each.name], each.type)
    return replace(stored, item=replace(stored.item, **typed)) if typed else stored


def run_name(code: str, task: str, model: str) -> str:
    """A run's id. The hash comes first, so that a few characters find it, and covers the names too."""
    names = (task, Path(model).name or Path(model).resolve().name)
    parts = [re.sub(r"[^\w.]+", "-", name)[:40].strip("-.") for name in names]
    return "-".join([fingerprint([code, parts])[:10], *parts])


def run_folders(runs: str | Path) -> list[Path]:
    return sorted(path.parent for path in Path(runs).glob("*/manifest.json"))


def list_runs(runs: str | Path = DEFAULT_RUNS) -> list[Run]:
    """The runs in a runs folder, oldest first. One that can't be read is named, and hides no other."""
    found, errors = [], []
    for run in map(Run, run_folders(runs)):
        try:
            _ = run.manifest, run.finished and run.summary
            found.append(run)
        except InputError as error:
            errors.append(error)
    if errors and not found:
        raise errors[0]
    for each in errors:
        log.warning("Left out: %s", each)
    return sorted(found, key=lambda run: (run.manifest.created, run.id))


def find_run(name: RunName, runs: str | Path = DEFAULT_RUNS) -> Run:
    """A run by its id, a unique start of its id, its folder, or the name of a model that has one run."""
    if isinstance(name, Run):
        return name
    if not str(name).strip():
        raise InputError("A run's name is empty. `harness show` lists the runs.")
    for folder in (Path(name), Path(runs) / name):
        if (folder / "manifest.json").is_file():
            return Run(folder)
    folders = run_folders(runs)
    if not folders:
        raise InputError(f'There is no run "{name}": {runs} holds no runs. Name their folder with --runs.')
    # A short name such as "b" or "7b" may also start another run's id, so the model's name comes first.
    if found := _runs_of_model(str(name), folders):
        if len(found) > 1:
            ids = ", ".join(run.id for run in found[-6:])
            raise InputError(f'The model "{name}" has {len(found)} runs ({ids}). Name one by its id.')
        return found[0]
    started = [folder for folder in folders if folder.name.startswith(str(name))]
    if not started:
        raise unknown(
            "run", str(name), {each for run in list_runs(runs) for each in (run.id, run.model)}, str(runs)
        )
    if len(started) > 1:
        names = ", ".join(folder.name for folder in started[:6])
        raise InputError(f'"{name}" starts {len(started)} run ids ({names}). Type more of the id.')
    return Run(started[0])


def _runs_of_model(name: str, folders: Sequence[Path]) -> list[Run]:
    # A base that --with-base added is named by its whole path.
    return [run for run in readable_runs(folders) if Path(run.model).absolute() == Path(name).absolute()]


def readable_runs(folders: Iterable[Path]) -> list[Run]:
    """The runs whose manifests can be read, oldest first. A damaged one is no reason to stop another."""
    found = []
    for run in map(Run, folders):
        with suppress(InputError, OSError):
            found.append((run.manifest.created, run.id, run))
    return [run for *_, run in sorted(found, key=lambda each: each[:2])]
