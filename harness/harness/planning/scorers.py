"""Builds scorers from names and options, or from plain functions."""

import inspect
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.errors import InputError, unknown
from harness.files import code_fingerprint, fingerprint
from harness.metrics import Metric
from harness.options import as_json, bind
from harness.registry import PYTHON, Entry, registry
from harness.requests import Failure
from harness.runner import CachedRunner
from harness.scoring import Answer, Ask, Score, Scorer
from harness.store.records import ScorerRecord
from harness.store.run import Run
from harness.tasks import Item

ScorerName = str | Callable[..., Any]


@dataclass(frozen=True)
class BuiltScorer:
    scorer: Scorer
    record: ScorerRecord


def build_scorer(
    name: ScorerName, options: Mapping[str, Any], runner: CachedRunner, items: Sequence[Item] = ()
) -> BuiltScorer:
    """A scorer with those of the options that it takes."""
    entry = _entry(name)
    factory = entry.load()
    bound = bind(factory, options, f"The scorer {entry.name}")
    scorer = factory(**bound)
    if not isinstance(scorer, Scorer):
        raise InputError(
            f"The scorer {entry.name} returned {type(scorer).__name__}. Make it return a harness.Scorer, "
            "or take an `answer` and return a number."
        )
    if scorer.for_items and items:
        scorer = scorer.for_items(items)
    stored = as_json(bound)
    # A model counts by its contents, not by what it is called.
    settings = {key: value for key, value in stored.items() if str(value) not in scorer.models}
    models = [runner.fingerprint(spec, kind) for spec, kind in scorer.models.items()]
    identity = fingerprint([entry.name, settings if scorer.identity is None else scorer.identity, models])
    metrics = [metric.name for metric in scorer.metrics]
    return BuiltScorer(scorer, ScorerRecord(entry.name, stored, identity, metrics, entry.origin))


def stored_scorer(
    run: Run, record: ScorerRecord, options: Mapping[str, Any], runner: CachedRunner, items: Sequence[Item]
) -> BuiltScorer:
    """A scorer that a run has. A Python function can't be called again, so its scores are kept."""
    if record.origin != PYTHON or record.name in registry().entries("scorers"):
        return build_scorer(record.name, {**record.options, **options}, runner, items)
    scored = {item.id: item for item in run.items()}

    def keep(answer: Answer) -> Score | Failure:
        item = scored.get(answer.item.id)
        values = {name: item.scores[name] for name in record.metrics if name in item.scores} if item else {}
        if item and values and (item.output, tuple(item.expected)) == (answer.text, answer.expected):
            return Score(values)
        return Failure("It is a Python function. Pass it to harness.rescore again.")

    metrics = [each for each in run.summary.definitions if each.name in record.metrics]
    return BuiltScorer(Scorer(metrics, lambda answers, _: map(keep, answers)), record)


def scorer_factory(name: ScorerName) -> Callable[..., Scorer]:
    factory: Callable[..., Scorer] = _entry(name).load()
    return factory


def _entry(name: ScorerName) -> Entry:
    """The entry of a factory. A function of an answer is wrapped in one."""
    if isinstance(name, str):
        entry = registry().entry("scorers", name)
    elif callable(name):
        own = getattr(getattr(name, "func", name), "__name__", type(name).__name__)
        entry = Entry(re.sub(r"\W", "", own), name, PYTHON)
    else:
        raise InputError(f"A scorer can't be of type {type(name).__name__}. Give a name or a function.")
    target = entry.load()
    first = next(iter(inspect.signature(target).parameters.values()), None)
    # A registered factory may have a required option, so there the parameter's name or type must say.
    if (
        first
        and first.default is first.empty
        and first.kind is not first.KEYWORD_ONLY
        and (
            callable(name)
            or first.name == "answer"
            or first.annotation in (Answer, "Answer", "harness.Answer")
        )
    ):
        return replace(entry, target=lambda: _function_scorer(entry.name, target))
    return entry


def _function_scorer(name: str, function: Callable[[Answer], Any]) -> Scorer:
    """The metric has the function's name. It is a rate while all its values lie from 0 to 1."""

    def score(answer: Answer) -> Score:
        value = function(answer)
        if isinstance(value, Score):
            return value
        if not isinstance(value, numbers.Real) and not hasattr(value, "__float__"):
            raise InputError(f"It returned {value!r:.80}. Return a number, True or False.")
        return Score({name: int(value) if isinstance(value, int) else float(value)})

    each = Scorer.each(score, name)

    def score_all(answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
        scores = list(each.score(answers, ask))
        if all(0 <= s.values.get(name, 0) <= 1 for s in scores if isinstance(s, Score)):
            return scores
        metrics = [Metric(name, bounds=(None, None))]
        return [replace(s, metrics=metrics) if isinstance(s, Score) else s for s in scores]

    return replace(each, score=score_all, identity={"code": code_fingerprint(function)})


def check_scorers(
    scorers: Sequence[BuiltScorer], items: Sequence[Item], asked: set[str], primary: str, task: str
) -> str:
    """Refuse scorers that don't suit a task or each other, and give the primary metric."""
    owners: dict[str, str] = {}
    for built in scorers:
        name = built.record.name
        if built.scorer.reads not in asked:
            wanted = "generated answers" if built.scorer.reads == "answer" else built.scorer.reads
            raise InputError(
                f"The scorer {name} reads {wanted}, which {task} does not ask for. Leave it out."
            )
        if built.scorer.needs_expected and not any(item.expected for item in items):
            raise InputError(
                f"The scorer {name} needs expected answers, and {task} has none. "
                "Add an `expected` column to the data, or leave the scorer out."
            )
        for metric in built.scorer.metrics:
            registry().entry("formulas", metric.formula)
            if metric.name in owners:
                raise InputError(
                    f"The scorers {owners[metric.name]} and {name} both give {metric.name}. "
                    "Keep one, or rename it."
                )
            owners[metric.name] = name
    if not owners:
        raise InputError(f"The task {task} has no scorer. Name one with -T scorers=NAME.")
    if primary and primary not in owners:
        raise unknown("primary metric", primary, owners, task)
    return primary or next(iter(owners))
