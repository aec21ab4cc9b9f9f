"""Opens a model from its spec, without loading its weights."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.files import fingerprint
from harness.models import Closes, Contestant, Described, Model, Profile
from harness.options import bind, literal, option_names, refuse_unknown, takes_any_option
from harness.registry import DISTRIBUTION, Entry, registry

_DEFAULT_BACKENDS = {"embed": "embedder", "classify": "classifier"}
_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


def split_spec(spec: str, kind: str = "generate") -> tuple[Entry, str]:
    """A spec's backend and the name after its prefix. With no prefix, the kind of request decides."""
    if not spec.strip():
        raise InputError(
            "The model's name is empty. Give a folder, a hub name or a spec such as openai:NAME."
        )
    prefix, colon, name = spec.partition(":")
    is_backend = prefix in registry().entries("adapters")
    if (colon and is_backend) or (
        (is_backend or (colon and prefix.isidentifier())) and not Path(spec).exists()
    ):
        return registry().entry("adapters", prefix), name
    if kind == "generate" and spec.lower().endswith(_TABLES) and Path(spec).is_file():
        raise InputError(f"{spec} is a file, not a model. For the outputs in it, write answers:{spec}")
    return registry().entry("adapters", _DEFAULT_BACKENDS.get(kind, "hf")), spec


def model_option_names(spec: str, offered: Iterable[str], kind: str = "generate") -> set[str]:
    """The options that a spec's backend names, and all those offered if it takes any."""
    factory = split_spec(spec, kind)[0].load()
    return {*option_names(factory, skip=1), *(offered if takes_any_option(factory) else ())}


def open_contestant(
    contestant: Contestant, shared: Mapping[str, Any] = {}, kind: str = "generate"
) -> tuple[Contestant, Model]:
    """A contestant with its description filled in, and its model.

    Its own options must suit its backend. `shared` options go to the backend only where it names them.
    """
    contestant, model = _create(contestant, shared, kind)
    return describe_model(contestant, model), model


def open_model(spec: str | Path, kind: str = "generate", **options: Any) -> Model:
    """The model that a spec names, for requests of one kind, not yet loaded."""
    return _create(Contestant(spec, options), {}, kind)[1]


def describe_model(contestant: Contestant, model: Model) -> Contestant:
    """An opened contestant with the fingerprint and profile of this model."""
    code = ""
    # A third party's backend is often edited in place, under one version number.
    if not contestant.origin.startswith(DISTRIBUTION):
        code = registry().entry("adapters", contestant.adapter).code_digest()
    return replace(
        contestant,
        fingerprint=fingerprint([contestant.adapter, contestant.origin, code, model.identity()]),
        profile=model.profile() if isinstance(model, Described) else Profile(),
    )


def close_model(model: Model) -> None:
    if isinstance(model, Closes):
        model.close()


def _create(contestant: Contestant, shared: Mapping[str, Any], kind: str) -> tuple[Contestant, Model]:
    backend, name = split_spec(contestant.spec, kind)
    factory = backend.load()
    known = model_option_names(contestant.spec, contestant.options, kind)
    refuse_unknown(contestant.options, known, "model option", contestant.spec)
    options = {key: value for key, value in shared.items() if key in known and value is not None}
    options |= contestant.options
    arguments = {key: literal(value) for key, value in options.items()}
    if next(iter(inspect.signature(factory).parameters), "") in ("prompt", "messages"):
        raise InputError(
            f"The model backend {backend.name} takes a prompt, but must take a name and return a model. "
            "Pass a plain function as the model itself, or name it as python:MODULE:FUNCTION."
        )
    model = factory(name, **arguments | bind(factory, options, contestant.spec, skip=1))
    for member in ("supports", "identity", "answer"):
        if inspect.getattr_static(model, member, None) is None and not hasattr(model, member):
            raise InputError(
                f"The model backend {backend.name} from {backend.origin} has no `{member}`. Add it."
            )
    named = replace(contestant, name=contestant.name or contestant.spec, options=options)
    return replace(named, adapter=backend.name, origin=backend.origin), model
