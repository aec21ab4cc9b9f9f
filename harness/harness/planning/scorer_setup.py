"""Builds scorers from their names and options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.errors import InputError, unknown
from harness.files import fingerprint
from harness.options import as_json, bind
from harness.registry import registry
from harness.running.asking import Asker
from harness.scoring import Scorer
from harness.store.records import ScorerRecord
from harness.tasks import Item


@dataclass(frozen=True)
class ReadyScorer:
    scorer: Scorer
    record: ScorerRecord


def set_up_scorer(name: str, options: Mapping[str, Any], ask: Asker) -> ReadyScorer:
    """A scorer with those of the options that it takes."""
    entry = registry().entry("scorers", name)
    factory = entry.load()
    bound = bind(factory, options, f"The scorer {name}")
    scorer: Scorer = factory(**bound)
    stored = as_json(bound)
    # A model counts by its contents, not by what it is called.
    settings = {key: value for key, value in stored.items() if str(value) not in scorer.models}
    models = [ask.fingerprint(spec, kind) for spec, kind in scorer.models.items()]
    identity = settings if scorer.identity is None else scorer.identity
    metrics = [metric.name for metric in scorer.metrics]
    record = ScorerRecord(name, stored, fingerprint([name, identity, models]), metrics, entry.origin)
    return ReadyScorer(scorer, record)


def check_scorers(
    scorers: Sequence[ReadyScorer], items: Sequence[Item], asked: set[str], primary: str, task: str
) -> str:
    """Refuse scorers that don't suit a task or each other, and give the primary metric."""
    owners: dict[str, str] = {}
    for ready in scorers:
        name = ready.record.name
        if ready.scorer.reads not in asked:
            wanted = "generated answers" if ready.scorer.reads == "answer" else ready.scorer.reads
            raise InputError(
                f"The scorer {name} reads {wanted}, which {task} does not ask for. Leave it out."
            )
        if ready.scorer.needs_expected and not any(item.expected for item in items):
            raise InputError(
                f"The scorer {name} needs expected answers, and {task} has none. "
                "Add an `expected` column to the data, or leave the scorer out."
            )
        for metric in ready.scorer.metrics:
            registry().entry("formulas", metric.formula)
            if owners.setdefault(metric.name, name) != name:
                raise InputError(
                    f"The scorers {owners[metric.name]} and {name} both give {metric.name}. Keep one."
                )
    if not owners:
        raise InputError(f"The task {task} has no scorer. Name one with -T scorers=NAME.")
    if primary and primary not in owners:
        raise unknown("primary metric", primary, owners, task)
    return primary or next(iter(owners))
