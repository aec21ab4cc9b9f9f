"""A study's contestants: models as they are, the outputs of stages, and either with retrieval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness import Contestant, InputError
from harness.options import bind, convert, refuse_unknown
from harness.runner import model_option_names
from harness_plugins.corpus.methods import check_passages
from harness_plugins.corpus.rag import RagOptions
from harness_plugins.studies.entries import chosen, kind_of
from harness_plugins.studies.stages import Stage
from harness_plugins.studies.values import listed

_RETRIEVAL = {"rag": "corpus", "rag_passages": "passages", "rag_search": "search"}


@dataclass(frozen=True)
class Entered:
    contestant: Contestant
    tasks: tuple[str, ...]
    description: str
    teacher: Stage | None
    """For a round, the training that made it."""


def read_contestants(
    name: str, entry: dict[str, Any], stages: Mapping[str, Sequence[Stage]], tasks: Mapping[str, list[str]]
) -> list[Entered]:
    """`stages` has each entry's trainings, by the path that its name stands for."""
    known = ["model", "rounds", "model_options", "tasks", "description", *_RETRIEVAL]
    refuse_unknown(entry, known, "key", "a contestant")
    kind = kind_of(entry, ["model", "rounds"])
    spec = convert(kind, entry[kind], str)
    options = convert("model_options", entry.get("model_options", {}), dict[str, Any])
    refuse_unknown(options, model_option_names(spec, options), "model option", spec)
    own_tasks = tuple(chosen(listed(entry.get("tasks")) or tasks, tasks, "task"))
    additions, description = _retrieval(entry), str(entry.get("description", ""))
    if kind == "model":
        return [Entered(Contestant(spec, options, name, additions), own_tasks, description, None)]
    if spec not in stages:
        raise InputError("`rounds` names no stage. Write `rounds: $NAME` for one that trains in rounds.")
    return [
        Entered(
            Contestant(str(stage.out), options, f"{name} {number}", additions), own_tasks, description, stage
        )
        for number, stage in enumerate(stages[spec], 1)
    ]


def _retrieval(entry: Mapping[str, Any]) -> dict[str, Any]:
    bound = bind(RagOptions, entry, "a contestant")
    settings = {theirs: bound[ours] for ours, theirs in _RETRIEVAL.items() if ours in entry}
    if settings and "corpus" not in settings:
        raise InputError("The rag_... keys need a corpus. Add `rag: CORPUS`.")
    if "passages" in settings:
        check_passages(settings["passages"])
    return {"rag": settings} if settings else {}
