"""The models that a command names, each with its display name and options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.models import Contestant
from harness.options import one_or_more, option_names, refuse_unknown
from harness.planning.tasks import CommonOptions
from harness.registry import registry
from harness.runner import model_option_names

ModelName = Any
"""A spec, `NAME=SPEC`, a path, a `Contestant`, a function, or a transformers or peft model."""

_PLAIN = (str, int, float, list, tuple, dict, Path, type(None))


def read_contestants(models: Any) -> list[Contestant]:
    if isinstance(models, Mapping):
        models = [replace(_contestant(model), name=str(name)) for name, model in models.items()]
    found = [_contestant(each) for each in one_or_more(models, "model")]
    by_name: dict[str, Contestant] = {}
    for each in found:
        if each.name and by_name.setdefault(each.name, each).spec != each.spec:
            raise InputError(f'Two models are named "{each.name}". Give each a name of its own.')
    return found


def _contestant(model: ModelName) -> Contestant:
    if isinstance(model, Contestant):
        return model
    if isinstance(model, str) and "=" in model and not Path(model).exists():
        name, _, spec = model.partition("=")
        # In answers:lr=3.csv and ./runs/lr=3, the sign is part of the path.
        is_spec = name.partition(":")[0] in registry().entries("adapters") and ":" in name
        if name.strip() and not is_spec and not name.startswith((".", "/", "~")):
            return Contestant(spec.strip(), name=name.strip())
    return Contestant(model)


def with_system_prompts(contestant: Contestant, systems: Sequence[str]) -> list[Contestant]:
    """With several system prompts, each makes a contestant of its own."""
    if len(systems) < 2:
        return [contestant]
    return [
        replace(
            contestant,
            name=f"{contestant.name} + system {number}",
            additions={**contestant.additions, "system": system},
        )
        for number, system in enumerate(systems, 1)
    ]


def share_options(contestants: Sequence[Contestant], options: Mapping[str, Any]) -> list[Contestant]:
    """Each `-M` option goes to the models that take it, and must suit at least one."""
    named = set().union(*(model_option_names(contestant.spec, ()) for contestant in contestants))
    # A backend that takes any option gets only those that no other has a name for.
    known = [model_option_names(contestant.spec, options.keys() - named) for contestant in contestants]
    anywhere = set().union(*known)
    for name in option_names(CommonOptions):
        if name in options and name not in anywhere:
            raise InputError(f"{name} is an option of the task. Give it with -T in place of -M.")
    refuse_unknown(options, anywhere, "model option", ", ".join(each.spec for each in contestants))
    # A Python object, such as a tokenizer, is for the models that were given as objects.
    objects = {name for name, value in options.items() if not isinstance(value, _PLAIN)}
    if any(each.spec.startswith("memory:") for each in contestants):
        known = [
            names if each.spec.startswith("memory:") else names - objects
            for each, names in zip(contestants, known, strict=True)
        ]
    return [
        replace(each, options={name: options[name] for name in options if name in names} | dict(each.options))
        for each, names in zip(contestants, known, strict=True)
    ]
