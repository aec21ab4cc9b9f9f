"""Contract tests for plugins. The built-in tasks, model backends, scorers and trainers pass the same ones.

Each check raises AssertionError, so it is one line in a pytest test. None leaves a file behind.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.evaluation import evaluate
from harness.hooks import Entries, hookimpl
from harness.models import Loads, Model
from harness.planning.scorers import build_scorer
from harness.planning.tasks import TaskName, build_task, find_tasks
from harness.prompts import Prompt
from harness.registry import registry
from harness.requests import Classify, Decoding, Embed, Generate, Logprobs, Output, Request, Result
from harness.rescoring import rescore
from harness.runner import CachedRunner, close_model, open_model
from harness.scoring import Answer, Score
from harness.store.run import Run
from harness.tasks import Item

_TEXTS = ("The capital of France is", "One, two, three,", "北京是中国的", "The capital of France is")
_ODD_REPLIES = ("", " \n", "Paris", "北京。", '{"a": [', "\x00<b>=1+1", "-" * 300, "word " * 700)
_TOLERANCE = 1e-3


def check_task(task: TaskName, *, limit: int = 5, **options: Any) -> None:
    """A task gives the same items each time, and scores a model that says nothing without a failure."""
    for entry in find_tasks(task):
        whole, again = build_task(entry, options), build_task(entry, options)
        assert whole.description, "Describe the task in its factory's docstring."
        assert list(whole.task.items) == list(again.task.items), (
            "The items differ from one build to the next."
        )
    if "silent" not in registry().entries("adapters"):
        registry().add(_SilentPlugin(), "harness.testing")
    with _scratch() as runs:
        for run in evaluate(task, "silent:", limit=limit, task_options=options, runs=runs):
            _check_run(run)
            assert rescore(run).items() == run.items(), "The run's folder alone gives other scores."


def check_adapter(spec: str | Path, kind: str = "generate", **options: Any) -> None:
    """A model answers each kind of request that it supports once each, the same in any order.

    `kind` picks the backend for a spec with no prefix: "embed" for an embedder, "classify" for a classifier.
    """
    model = open_model(spec, kind, **options)
    identity = json.dumps(model.identity(), sort_keys=True)
    assert identity == json.dumps(open_model(spec, kind, **options).identity(), sort_keys=True), (
        "The identity differs between two openings, so nothing would be reused."
    )
    assert not Path(spec).is_absolute() or str(spec) not in identity, "The identity holds a path."
    checks = {"generate": _generates, "logprobs": _scores, "embed": _embeds, "classify": _classifies}
    assert model.supports and set(model.supports) <= checks.keys(), f"`supports` takes {', '.join(checks)}."
    try:
        for supported in model.supports:
            checks[supported](model)
    finally:
        close_model(model)


def check_scorer(name: str, *, expected: str = "Paris", **options: Any) -> None:
    """A scorer of generated answers takes any reply, stays within its bounds, and judges each alone."""
    item = Item("1", Prompt("What is the answer?"), (expected,))
    outputs = [Output(text) for text in (expected, *_ODD_REPLIES)]
    answers = [Answer(replace(item, id=str(n)), each, {"answer": each}) for n, each in enumerate(outputs)]
    with _scratch() as folder, closing(CachedRunner(folder)) as ask:
        scorer = build_scorer(name, options, ask).scorer
        scores, backwards = list(scorer.score(answers, ask)), list(scorer.score(answers[::-1], ask))
    assert len(scores) == len(answers), "Give one result for each answer."
    assert scores == backwards[::-1], "A score depends on the order of the answers."
    for answer, score in zip(answers, scores, strict=True):
        assert isinstance(score, Score), f"The reply {answer.text[:20]!r} should get a score: {score}"
        for metric in scorer.metrics:
            if metric.formula == "mean" and metric.source in score.values:
                value, (low, high) = score.values[metric.source], metric.bounds
                assert math.isfinite(value) and _in_order(low, value, high), f"{metric.name} is {value}."
    assert isinstance(scores[0], Score)
    given = {*scores[0].values, *scores[0].stats}
    assert any(metric.source in given for metric in scorer.metrics), "No score has a metric's name."


def check_trainer(name: str, model: str | Path, data: Any, **options: Any) -> None:
    """Three steps of a trainer give a model that loads, and that differs from its parent."""
    request = [Logprobs("1", Prompt.raw(_TEXTS[0]), (" Paris",))]
    with _scratch() as folder:
        settings = {"steps": 3, "learning_rate": 0.01, **options}
        registry().load("functions", "train")(name, model, data, folder / "out", **settings)
        found = []
        for spec in (model, folder / "out"):
            opened = open_model(spec)
            found.append(_answers(opened, request)[0].logprobs)
            close_model(opened)
    assert found[0] != found[1], "Training left the model as it was."


def _check_run(run: Run) -> None:
    assert run.complete, f"Items failed: {[item.error for item in run.items(failed=True)][:3]}"
    assert run.summary.primary in run.metrics, f"No item has a score for {run.summary.primary}."
    for name, estimate in run.metrics.items():
        assert _in_order(estimate.low, estimate.value, estimate.high), f"{name} lies outside its interval."


def _in_order(low: float | None, value: float, high: float | None) -> bool:
    return (low is None or low <= value + 1e-9) and (high is None or value <= high + 1e-9)


def _answers(model: Model, requests: Sequence[Request]) -> list[Output]:
    if isinstance(model, Loads):
        model.load()
    results = sorted(model.answer(requests), key=lambda pair: pair[0])
    assert [position for position, _ in results] == list(range(len(requests))), "Answer each request once."
    outputs = [result for _, result in results if isinstance(result, Output)]
    assert len(outputs) == len(requests), f"Not every result is a harness.Output: {results}"
    return outputs


def _in_both_orders(model: Model, requests: Sequence[Request]) -> list[tuple[Output, Output]]:
    return list(zip(_answers(model, requests), _answers(model, requests[::-1])[::-1], strict=True))


def _near(one: Sequence[float | None], other: Sequence[float | None]) -> bool:
    return len(one) == len(other) and all(
        a is not None and b is not None and abs(a - b) <= _TOLERANCE for a, b in zip(one, other, strict=True)
    )


def _generates(model: Model) -> None:
    requests = [Generate(str(n), Prompt(text), Decoding(max_tokens=4)) for n, text in enumerate(_TEXTS)]
    for output, other in _in_both_orders(model, requests):
        assert output.text == other.text, "Greedy text depends on the order of the requests."
        assert output.tokens_out is None or output.tokens_out <= 4, "An answer is longer than max_tokens."


def _scores(model: Model) -> None:
    pairs = [("Answer: ", "A"), ("Answer:", " A"), ("Ans", "wer"), *((text, " Paris") for text in _TEXTS)]
    requests = [
        Logprobs(str(n), Prompt.raw(text), (rest, rest + " and")) for n, (text, rest) in enumerate(pairs)
    ]
    outputs = _in_both_orders(model, requests)
    for output, other in outputs:
        assert len(output.logprobs) == 2, "Give a log-probability for each continuation."
        assert _near(output.logprobs, other.logprobs), "Scores depend on the order of the requests."
        assert all(each is not None and each < 0 for each in output.logprobs), "Score at least one token."
    assert _near(outputs[0][0].logprobs, outputs[1][0].logprobs), "A space at the join changes the score."


def _embeds(model: Model) -> None:
    outputs = _in_both_orders(model, [Embed(str(n), text) for n, text in enumerate(_TEXTS)])
    assert len({len(output.vector) for output, _ in outputs} - {0}) == 1, "Give vectors of one size."
    assert all(_near(one.vector, other.vector) for one, other in outputs), "Vectors depend on the order."


def _classifies(model: Model) -> None:
    for output, other in _in_both_orders(model, [Classify(str(n), text) for n, text in enumerate(_TEXTS)]):
        assert output.labels and all(0 <= each <= 1 for each in output.labels.values()), "Give probabilities."
        assert _near(list(output.labels.values()), list(other.labels.values())), "Labels depend on the order."


class _Silent:
    """Writes nothing, and finds all continuations equally likely."""

    supports = ("generate", "logprobs")

    def __init__(self, name: str) -> None:
        pass

    def identity(self) -> Mapping[str, Any]:
        return {}

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        for position, request in enumerate(requests):
            count = len(request.continuations) if isinstance(request, Logprobs) else 0
            yield position, Output(logprobs=(-1.0,) * count, lengths=(1,) * count, greedy=(False,) * count)


class _SilentPlugin:
    @hookimpl
    def harness_adapters(self) -> Entries:
        return {"silent": _Silent}


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder)
