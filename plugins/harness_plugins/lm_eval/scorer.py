"""Gives stored outputs to lm-eval's own filters, metrics and aggregations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from harness import Answer, Ask, Failure, InputError, Metric, Score, Scorer
from harness.errors import one_line, require_extra
from harness_plugins.lm_eval.documents import doc_identity, metric_name, scoring_identity, shown

if TYPE_CHECKING:
    from harness_plugins.lm_eval.aggregation import Column
    from harness_plugins.lm_eval.loading import Suite


def lm_eval(definition: dict[str, Any] | None = None) -> Scorer:
    """An lm-eval task's own filters and metrics. Every lm_eval: task uses it automatically."""
    if definition is None:
        raise InputError(
            "The scorer lm_eval needs the task itself, which an imported run or one of our tasks lacks. "
            "Evaluate with --task lm_eval:NAME."
        )
    require_extra("lm-eval", "lm_eval")
    from harness_plugins.lm_eval.loading import Source, loaded

    suite = loaded(msgspec.convert(definition, Source))
    named = {
        metric_name(metric, ensemble.name): metric
        for task in suite.tasks.values()
        for ensemble in task._filters
        for metric in task.aggregation()
    }
    return Scorer(
        [Metric(name) for name in sorted(named, key=lambda name: named[name] not in suite.layout.by_size)],
        partial(_score, suite),
        reads=suite.first_request,
        identity=scoring_identity({name: task.dump_config() for name, task in suite.tasks.items()}),
    )


def _score(suite: "Suite", answers: Sequence[Answer], ask: Ask) -> Iterator[Score | Failure]:
    from harness_plugins.lm_eval.aggregation import measure

    by_task = defaultdict(list)
    for answer in answers:
        by_task[answer.item.data["task"]].append(answer)
    columns: list[Column] = []
    notes: dict[str, tuple[str, dict[str, Any]] | Failure] = {}
    for name, members in by_task.items():
        task = suite.tasks[name]
        values: defaultdict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for answer, (doc, instances) in zip(members, _filtered(task, members), strict=True):
            filtered = {
                key: [each.filtered_resps[key] for each in instances] for key in instances[0].filtered_resps
            }
            try:
                results = {key: task.process_results(doc, found) for key, found in filtered.items()}
            except Exception as error:
                notes[answer.item.id] = Failure(one_line(error))
                continue
            logprobs = [each.resps[0][0] for each in instances if each.request_type == "loglikelihood"]
            notes[answer.item.id] = shown(answer.item, logprobs, filtered)
            for key, result in results.items():
                for metric, value in result.items():
                    values[metric, key][answer.item.id] = value
        columns += _columns(task, values)
    measured = measure(columns, suite.layout.by_size)
    for answer in answers:
        note = notes[answer.item.id]
        yield note if isinstance(note, Failure) else measured.score(answer.item.id, *note)


def _filtered(task: Any, answers: Sequence[Answer]) -> list[tuple[Any, list[Any]]]:
    """Each answer's document, and its instances as they are after lm-eval's model and filters."""
    from lm_eval.api.instance import Instance

    from harness_plugins.lm_eval.translation import response

    docs, found = task.eval_docs, []
    for answer in answers:
        number = answer.item.data["doc_id"]
        doc = docs[number] if number < len(docs) else None
        if doc is None or doc_identity(doc, task.doc_to_target(doc)) != answer.item.identity:
            raise InputError(
                f"Document {number} of {task.task_name} is no longer the one that was asked. "
                "Restore the data, or run `harness eval` again."
            )
        instances = [
            Instance(kind, doc, (), index, resps=[response(kind, answer.outputs[n], at) for n, at in places])
            for index, (kind, places) in enumerate(answer.item.data["instances"])
        ]
        found.append((doc, instances))
    task._instances = [each for _, instances in found for each in instances]
    task.apply_filters()
    return found


def _columns(task: Any, values: Mapping[tuple[str, str], Mapping[str, Any]]) -> Iterator["Column"]:
    """In the order that the task lists its metrics. One that it does not list is a mean, as in lm-eval."""
    from lm_eval.api.metrics import mean
    from lm_eval.api.registry import AGGREGATION_REGISTRY

    from harness_plugins.lm_eval.aggregation import Column

    names = {function: name for name, function in AGGREGATION_REGISTRY.items()}
    listed = task.aggregation()
    order = [*listed, *(metric for metric, _ in values)]
    for metric, key in sorted(values, key=lambda each: order.index(each[0])):
        function, found = listed.get(metric, mean), values[metric, key]
        yield Column(
            metric,
            key,
            found,
            total=function(list(found.values())),
            size=max(map(len, values.values())),
            aggregation=names.get(function, ""),
            higher_is_better=task.higher_is_better().get(metric),
            aggregate=function,
        )
