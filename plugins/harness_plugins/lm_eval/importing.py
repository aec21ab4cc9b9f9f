"""lm-eval's results as runs: one for each task, and one for each group that has a score of its own."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from harness import Contestant, Estimate, InputError, Metric, Output, Profile, Run
from harness.errors import one_line
from harness.files import fingerprint
from harness.planning import items_fingerprint
from harness.runner import Results
from harness.statistics import Z, rate
from harness.store import (
    DEFAULT_RUNS,
    TOTALS_ONLY,
    Input,
    Manifest,
    ScoredItem,
    ScorerRecord,
    StoredOutput,
    Summary,
    TaskRecord,
    run_name,
)
from harness.summary import scored_item, summarise
from harness_plugins.lm_eval import PREFIX
from harness_plugins.lm_eval.aggregation import Column, by_metric, is_number, measure
from harness_plugins.lm_eval.documents import Group, Layout, choices_in, scoring_identity, shown
from harness_plugins.lm_eval.result_files import (
    LoggedSample,
    ResultsFile,
    read_results,
    read_samples,
    result_files,
    samples_file,
)

log = logging.getLogger(__name__)

Stored = tuple[Manifest, Sequence[ScoredItem], Summary]


def import_results(*paths: str | Path, name: str | None = None, runs: str | Path = DEFAULT_RUNS) -> list[Run]:
    """Import results files, or folders of them. Nothing is written unless all can be read."""
    found: list[Stored] = []
    for path in result_files(paths):
        results = read_results(path)
        try:
            found += [_Import(path, results, layout, name).read() for layout in _layouts(results)]
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise InputError(
                f"{path} or its samples are not as lm-eval writes them ({one_line(error)}). Restore them."
            ) from error
    if not found:
        raise InputError("The results hold no task. Name those of a finished lm-eval command.")
    made = []
    for manifest, items, summary in found:
        run = Run(Path(runs) / manifest.id)
        with run.writing():
            made.append(run.save_scores(manifest, items, summary))
    return made


def _layouts(results: ResultsFile) -> Iterator[Layout]:
    groups = {name: _group(results, name) for name, members in results.group_subtasks.items() if members}
    inner = {member for members in results.group_subtasks.values() for member in members}
    waiting = [name for name in results.results if name not in inner]
    for name in dict.fromkeys(waiting):
        yield from _expand_group(results, name, groups)


def _expand_group(results: ResultsFile, name: str, groups: Mapping[str, Group]) -> Iterator[Layout]:
    if name in groups and not groups[name].by_size:
        for member in results.group_subtasks[name]:
            yield from _expand_group(results, member, groups)
    else:
        tasks = results.leaves(name)
        yield Layout(name, tasks, {each: g for each, g in groups.items() if set(g.tasks) <= set(tasks)})


def _group(results: ResultsFile, name: str) -> Group:
    """The file does not say how a group weighs its tasks, but its values show that."""
    tasks, by_size = results.leaves(name), dict[str, bool]()
    for key, total in results.totals(name).items():
        having = [task for task in tasks if key in results.totals(task)]
        sizes = [results.counts[task].effective for task in having]
        weighed = math.isclose(total, fmean([results.totals(task)[key] for task in having], sizes))
        by_size[key[0]] = weighed and by_size.get(key[0], True)
    return Group(tasks, by_size)


@dataclass(frozen=True)
class _Import:
    path: Path
    results: ResultsFile
    layout: Layout
    name: str | None

    def read(self) -> Stored:
        files = {task: file for task in self.layout.tasks if (file := samples_file(self.path, task))}
        if len(files) == len(self.layout.tasks):
            return self._with_items(files)
        if files:
            lacking = next(task for task in self.layout.tasks if task not in files)
            log.warning("%s has no samples, so %s is imported without any.", lacking, self.layout.name)
        return self._totals_only()

    def _with_items(self, files: Mapping[str, Path]) -> Stored:
        inputs, notes, answers = [], [], Results()
        columns: list[Column] = []
        for task, file in files.items():
            by_document = defaultdict(list)
            for sample in read_samples(file):
                by_document[sample.doc_id].append(sample)
            if len(by_document) < (count := self.results.counts[task].effective):
                raise InputError(
                    f"{file} has {len(by_document)} of its {count} documents. "
                    "Restore the file, or move it away to import the results alone."
                )
            by_item = {}
            for number, samples in sorted(by_document.items()):
                first = samples[0]
                kind, output = self._output(first)
                choices = choices_in(first.arguments)
                item = self.layout.item(task, number, first.doc, first.target, output.prompt, choices)
                inputs.append(Input(item, {"answer": item.id}, {"answer": kind}))
                answers.outputs[item.id] = StoredOutput(item.id, output)
                logprobs = [each for each in output.logprobs if each is not None]
                notes.append(shown(item, logprobs, {each.filter: each.filtered_resps for each in samples}))
                by_item[item.id] = samples
            columns += self._columns(task, by_item)
        measured = measure(columns, self.layout.by_size)
        items = []
        for each, note in zip(inputs, notes, strict=True):
            outputs = {"answer": answers.outputs[each.item.id].output}
            items.append(scored_item(each.item, each, outputs, [measured.score(each.item.id, *note)], None))
        manifest = self._manifest(measured.metrics, len(items), items_fingerprint([e.item for e in inputs]))
        summary = summarise(manifest, inputs, answers, items, measured.metrics, ())
        return manifest, items, replace(summary, notes=["Imported from lm-eval."])

    def _output(self, sample: LoggedSample) -> tuple[str, Output]:
        """A sample file holds every response as text. The arguments show what kind each is."""
        context, *rest = sample.arguments[0]
        style = "chat" if self.results.chat_template else "raw"
        if not rest:
            return "logprobs", Output(logprobs=(float(sample.resps[0][0]),), style="raw")
        if not isinstance(rest[0], str):
            return "generate", Output(str(sample.resps[0][0]), prompt=context, style=style)
        pairs = zip(sample.arguments, sample.resps, strict=True)
        logprobs = tuple(float(resps[0][0]) for asked, resps in pairs if isinstance(asked[-1], str))
        return "logprobs", Output(logprobs=logprobs, prompt=context, style=style)

    def _columns(self, task: str, samples: Mapping[str, Sequence[LoggedSample]]) -> Iterator[Column]:
        totals = self.results.totals(task)
        listed = self.results.higher_is_better.get(task, {})
        order = [*listed, *(metric for metric, _ in totals)]
        for metric, key in sorted(totals, key=lambda each: order.index(each[0])):
            values = {
                item: each.line[metric]
                for item, lines in samples.items()
                for each in lines
                if each.filter == key and metric in each.line
            }
            if samples and not values:
                raise ValueError(f"no sample of {task} has {metric} under the filter {key}")
            size, aggregation = self.results.counts[task].effective, self.results.aggregation(task, metric)
            yield Column(metric, key, values, totals[metric, key], size, aggregation, listed.get(metric))

    def _totals_only(self) -> Stored:
        layout, results = self.layout, self.results
        columns = [column for task in layout.tasks for column in self._columns(task, {})]
        whole = results.totals(layout.name)
        firsts = [parts[0] for parts in by_metric(columns, layout.by_size)]
        metrics = {(each.metric, each.filter): replace(each.definition(), per_item=False) for each in firsts}
        definitions = [metric for key, metric in metrics.items() if is_number(whole.get(key))]

        def estimates(name: str) -> dict[str, Estimate]:
            totals, n = results.totals(name), sum(results.counts[t].effective for t in results.leaves(name))
            return {
                metric.name: _estimate(
                    metric, totals[key], results.stderr(name, *key), n, name in results.counts
                )
                for key, metric in metrics.items()
                if is_number(totals.get(key))
            }

        n = sum(results.counts[task].effective for task in layout.tasks)
        manifest = self._manifest(definitions, n, fingerprint([TOTALS_ONLY, layout.name, n]))
        parts = [name for name in (*layout.tasks, *layout.groups) if name != layout.name]
        summary = Summary(
            n,
            failed=0,
            primary=manifest.task.primary,
            metrics=estimates(layout.name),
            definitions=definitions,
            groups={name: found for name in parts if (found := estimates(name))},
            method=TOTALS_ONLY,
            notes=["Imported from lm-eval without samples, so it has no items and gets no paired verdict."],
        )
        return manifest, [], summary

    def _manifest(self, metrics: Sequence[Metric], n: int, items: str) -> Manifest:
        results, names = self.results, [metric.name for metric in metrics]
        if not names:
            raise InputError(f"{self.path} has no score for {self.layout.name}. Import results that do.")
        origin = f"lm-eval {results.lm_eval_version}".strip()
        configs = {task: results.configs[task] for task in self.layout.tasks}
        scorer = ScorerRecord(
            "lm_eval", {}, fingerprint(["lm_eval", scoring_identity(configs), []]), names, origin
        )
        task = TaskRecord(
            name=PREFIX + self.layout.name,
            n=n,
            fingerprint=items,
            scorers=[scorer],
            primary=names[0],
            description=f"{self.layout.name}, as lm-eval asks and scores it.",
            shots=max(int(config.get("num_fewshot") or 0) for config in configs.values()),
            origin=origin,
        )
        model = _model(results, self.name, origin)
        code = fingerprint([items, model.fingerprint, results.date, results.results[self.layout.name]])
        created = datetime.fromtimestamp(results.date, UTC).isoformat(timespec="milliseconds")
        return Manifest(run_name(code, task.name, model.name), created, task, model)


def _model(results: ResultsFile, name: str | None, origin: str) -> Contestant:
    """Its arguments may hold a key, so only their hash is kept."""
    config = results.config
    spec = results.model_name or str(config.get("model", "unknown"))
    settings = {"dtype": str(config.get("model_dtype", "")).removeprefix("torch."), "imported": origin}
    identity = fingerprint([config.get(key) for key in ("model", "model_args", "model_sha", "model_dtype")])
    profile = Profile({key: value for key, value in settings.items() if value})
    return Contestant(
        spec, name=name or spec, adapter="lm_eval", fingerprint=identity, profile=profile, origin=origin
    )


def _estimate(metric: Metric, value: float, stderr: Any, n: int, one_task: bool) -> Estimate:
    """Wilson's interval for a rate, as a run with items has, and else one from lm-eval's standard error."""
    spread = is_number(stderr) and stderr > 0
    is_rate = metric.bounds == (0, 1) and metric.formula == "mean" and 0 <= value <= 1
    if is_rate and (one_task or not spread):
        return replace(rate(value * n, n), value=value)
    if not spread:
        return Estimate(value, None, None, n)
    floor, ceiling = metric.bounds
    low = max(value - Z * stderr, -math.inf if floor is None else min(floor, value))
    high = min(value + Z * stderr, math.inf if ceiling is None else max(ceiling, value))
    return Estimate(value, low, high, n)
