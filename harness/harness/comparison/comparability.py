"""Whether two runs were put to the same test, and what to say when they were not."""

import json
from collections.abc import Hashable, Iterator, Sequence

from harness.store.records import TOTALS_ONLY, ScoredItem, ScorerRecord
from harness.store.run import Run
from harness.text import words

_ITEM_FIELDS = {
    "expected": "expected answers",
    "question": "questions",
    "answer_start": "answer starts",
    "group": "groups",
    "cluster": "passages",
}


def comparable_key(run: Run) -> Hashable:
    """Equal for finished runs whose primary metrics can be compared. It reads no items."""
    return run.manifest.task.fingerprint, scoring_key(run)


def scoring_key(run: Run) -> Hashable:
    """Equal for finished runs whose primary metrics are scored in the same way."""
    task, summary = run.manifest.task, run.summary
    scorers = tuple((each.name, each.fingerprint) for each in task.scorers if summary.primary in each.metrics)
    return summary.method, summary.primary, scorers


def why_incomparable(a: Run, b: Run) -> str | None:
    """Why the runs can't be compared and what to do about it, in one line; None if they can."""
    for run in (a, b):
        if not run.finished:
            return f"Run {run.id} is not finished. Run its `harness eval` command again to resume it."
        if run.summary.method == TOTALS_ONLY:
            return (
                f"Run {run.id} was imported without its items, so it has no paired verdict. "
                "Import it with its samples, or evaluate the model here."
            )
        if run.summary.failed == run.summary.n:
            return (
                f"All {run.summary.n} items of run {run.id} failed. "
                f"`harness show {run.id} --failed` says why, and `harness eval` tries them again."
            )
    one, other = a.manifest.model, b.manifest.model
    served = a.summary.served_model
    same_server = one.spec != other.spec and one.profile.settings == other.profile.settings
    if served and served == b.summary.served_model and same_server:
        return (
            f'{a.model} and {b.model} were both answered by "{served}": the server ignores the name that it '
            "is asked for. Serve each model in turn or on its own port (llama-server tells two files of one "
            "name apart only with --alias), and run the second again with --fresh."
        )
    difference = next(_differences(a, b), None)
    return difference and f"Runs {a.id} and {b.id} can't be compared: {difference}"


def why_unranked(run: Run) -> str | None:
    """Why a finished run's primary metric must not be ranked beside full runs; None if it may be."""
    summary = run.summary
    if summary.stopping and run.stopped_early:
        return f"stopped early, after {summary.n:,} of {summary.stopping.total:,} items"
    if any(each.name == summary.primary and each.unreliable for each in summary.definitions):
        return "its grader failed its controls"
    return None


def same_items(a: Run, b: Run) -> bool:
    """Whether two finished runs have the same items, even if a template words each question differently."""
    first, second = a.manifest.task, b.manifest.task
    if first.fingerprint == second.fingerprint:
        return True
    if (first.n, first.data) != (second.n, second.data):
        return False
    ones, others = a.items(), {item.id: item for item in b.items()}
    # Ids are often row numbers, so only expected answers that vary can show the rows to be the same.
    if len({tuple(item.expected) for item in ones}) < 2 or others.keys() != {item.id for item in ones}:
        return False
    pairs = [(item, others[item.id]) for item in ones]
    if any(
        one.question == other.question
        or (one.expected, one.group, one.cluster) != (other.expected, other.group, other.cluster)
        for one, other in pairs
    ):
        return False
    # A template's words stand in every question. The rest come from the row, and must be the same.
    mine, theirs = ([set(words(pair[side].question)) for pair in pairs] for side in (0, 1))
    templates = set.intersection(*mine) | set.intersection(*theirs)
    return all(one ^ other <= templates for one, other in zip(mine, theirs, strict=True))


def is_copy(a: Run, b: Run) -> bool:
    """Whether the runs put the same prompts to the same weights, so that they can't differ on any items."""
    one, other = (
        (each.model.fingerprint, each.model.additions, each.task.fingerprint, each.task.options)
        for each in (a.manifest, b.manifest)
    )
    return bool(a.manifest.model.profile.weights) and one == other


def display_names(a: Run, b: Run) -> tuple[str, str]:
    """The models' names, with the task or the run where it is one model twice."""
    if a.model != b.model:
        return a.model, b.model
    one, other = (a.task, b.task) if a.task != b.task else (f"run {a.id[:10]}", f"run {b.id[:10]}")
    return f"{a.model} ({one})", f"{b.model} ({other})"


def caveats(a: Run, b: Run) -> list[str]:
    """Differences in how the runs were made that could explain a verdict."""
    name_a, name_b = display_names(a, b)
    sides = {
        "prompt style": (a.summary.style or "none", b.summary.style or "none"),
        "number of shots": (a.manifest.task.shots, b.manifest.task.shots),
        "number of shots dropped to fit the context length": (
            a.summary.shots_dropped,
            b.summary.shots_dropped,
        ),
        "number of verdicts corrected by a person": (a.summary.corrected, b.summary.corrected),
    }
    if not (a.summary.style and b.summary.style):
        del sides["prompt style"]  # Saved answers don't say how they were prompted.
    notes = [
        f"The {what} differs: {one} in {name_a}, {other} in {name_b}."
        for what, (one, other) in sides.items()
        if one != other
    ]
    if a.manifest.task.fingerprint != b.manifest.task.fingerprint:
        notes.append("The questions are worded differently. Items are paired by id and expected answer.")
    origins = {scorer.name: scorer.origin for scorer in a.manifest.task.scorers}
    for scorer in b.manifest.task.scorers:
        if (origin := origins.get(scorer.name)) not in (None, scorer.origin):
            notes.append(
                f"The {scorer.name} scorer came from {origin} in {name_a} and {scorer.origin} in {name_b}. "
                "Score both with the installed one: harness rescore RUN"
            )
    scored = {name for run in (a, b) for scorer in run.manifest.task.scorers for name in scorer.options}
    one, other = (
        {name: value for name, value in run.manifest.task.options.items() if name not in scored}
        for run in (a, b)
    )
    if settings := _changed_options(one, other, (name_a, name_b)):
        notes.append(f"The task's options differ: {settings}.")
    return notes


def _differences(a: Run, b: Run) -> Iterator[str]:
    first, second = a.manifest.task, b.manifest.task
    if not same_items(a, b):
        if first.name != second.name:
            yield f"their tasks differ ({first.name} and {second.name}). Evaluate both models on one task."
        yield f"{_item_difference(a.items(), b.items())}. {_advice_on_items(a, b)}"
    if a.summary.method != b.summary.method:
        yield (
            f"their scoring methods differ ({a.summary.method} and {b.summary.method}). "
            "Evaluate both with a method that both models support."
        )
    for one in first.scorers:
        for other in second.scorers:
            if difference := _scorer_difference(one, other, display_names(a, b)):
                yield f"{difference}. Give both the same settings with `harness rescore`."


def _advice_on_items(a: Run, b: Run) -> str:
    first, second = a.manifest.task, b.manifest.task
    for old, new in ((a, b), (b, a)):
        if old.manifest.format == 1 < new.manifest.format and (
            limit := old.manifest.task.options.get("limit")
        ):
            return (
                f"Release 0.1.0's --limit took the first rows, so evaluate {new.model} with --first {limit}."
            )
    advice = "Evaluate both with the same --data, --limit and -T."
    if first.data == second.data and _questions(a) == _questions(b):
        return f"{advice} If you edited the answers, `harness rescore` on both runs is enough."
    return advice


def _questions(run: Run) -> dict[str, str]:
    return {item.id: item.question for item in run.items()}


def _scorer_difference(one: ScorerRecord, other: ScorerRecord, names: tuple[str, str]) -> str | None:
    if one.name != other.name:
        both = [name for name in one.metrics if name in other.metrics]
        return f"{both[0]} comes from different scorers ({one.name} and {other.name})" if both else None
    if one.fingerprint == other.fingerprint:
        return None
    if settings := _changed_options(dict(one.options), dict(other.options), names):
        return f"the {one.name} scorer's settings differ ({settings})"
    return f"the {one.name} scorer's version, or a model or file that it reads, changed between them"


def _changed_options(one: dict[str, object], other: dict[str, object], names: tuple[str, str]) -> str:
    def shown(options: dict[str, object], name: str) -> str:
        return _quoted(options[name]) if name in options else "unset"

    changed = [name for name in one | other if one.get(name) != other.get(name)]
    return "; ".join(
        f"{name} is {shown(one, name)} in {names[0]} and {shown(other, name)} in {names[1]}"
        for name in changed
    )


def _item_difference(a: Sequence[ScoredItem], b: Sequence[ScoredItem]) -> str:
    if len(a) != len(b):
        return f"they have different numbers of items ({len(a)} and {len(b)})"
    by_id = {item.id: item for item in b}
    if missing := [item.id for item in a if item.id not in by_id]:
        return f"their items differ ({len(missing)} ids are only in the first, such as {_quoted(missing[0])})"
    for field, what in _ITEM_FIELDS.items():
        if changed := [item for item in a if getattr(item, field) != getattr(by_id[item.id], field)]:
            one, other = (_quoted(getattr(item, field)) for item in (changed[0], by_id[changed[0].id]))
            example = f"item {_quoted(changed[0].id)} has {one} and {other}"
            return f"their {what} differ on {len(changed)} of {len(a)} items ({example})"
    return (
        "their items have the same questions and answers, but differ in their choices, labels or other data"
    )


def _quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
