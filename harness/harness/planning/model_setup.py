"""Opens a model from its spec, without loading it."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.extensions import Contestant
from harness.files import digest, fingerprint
from harness.models import Described, Model, Profile
from harness.options import as_json, bind, literal, option_names, refuse_unknown, takes_any_option
from harness.registry import DISTRIBUTION, Entry, registry
from harness.store.records import ModelRecord

_DEFAULT_ADAPTERS = {"embed": "embedder", "classify": "classifier"}
_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


@dataclass(frozen=True)
class ReadyModel:
    contestant: Contestant
    """With all the options that its model was made with."""
    adapter: Entry
    model: Model

    @property
    def name(self) -> str:
        return self.contestant.name or self.contestant.spec

    def fingerprint(self) -> str:
        """Equal when outputs can be reused."""
        code = ""
        # A stranger's adapter is often edited in place, under one version number.
        if not self.adapter.origin.startswith(DISTRIBUTION):
            source = getattr(inspect.getmodule(self.adapter.load()), "__file__", None)
            code = digest(Path(source)) if source else ""
        return fingerprint([self.adapter.name, self.adapter.origin, code, self.model.identity()])

    def record(self) -> ModelRecord:
        return ModelRecord(
            name=self.name,
            spec=self.contestant.spec,
            adapter=self.adapter.name,
            fingerprint=self.fingerprint(),
            profile=self.model.profile() if isinstance(self.model, Described) else Profile(),
            additions=as_json(self.contestant.additions),
            origin=self.adapter.origin,
        )


def split_spec(spec: str, kind: str = "generate") -> tuple[Entry, str]:
    """A spec's adapter and the name after its prefix. With no prefix, the kind of request decides."""
    if not spec.strip():
        raise InputError(
            "The model's name is empty. Give a folder, a hub name or a spec such as openai:NAME."
        )
    prefix, colon, name = spec.partition(":")
    is_adapter = prefix in registry().entries("adapters")
    if (colon and is_adapter) or (
        (is_adapter or (colon and prefix.isidentifier())) and not Path(spec).exists()
    ):
        return registry().entry("adapters", prefix), name
    if kind == "generate" and spec.lower().endswith(_TABLES) and Path(spec).is_file():
        raise InputError(f"{spec} is a file, not a model. For the outputs in it, write answers:{spec}")
    return registry().entry("adapters", _DEFAULT_ADAPTERS.get(kind, "hf")), spec


def model_option_names(spec: str, offered: Iterable[str], kind: str = "generate") -> set[str]:
    """The options that a spec's adapter names, and all those offered if it takes any."""
    factory = split_spec(spec, kind)[0].load()
    return {*option_names(factory, skip=1), *(offered if takes_any_option(factory) else ())}


def set_up_model(
    contestant: Contestant, shared: Mapping[str, Any] = {}, kind: str = "generate"
) -> ReadyModel:
    """The contestant's own options must suit its adapter. `shared` ones go to it where it names them."""
    adapter, name = split_spec(contestant.spec, kind)
    factory = adapter.load()
    known = model_option_names(contestant.spec, contestant.options, kind)
    refuse_unknown(contestant.options, known, "model option", contestant.spec)
    options = {key: value for key, value in shared.items() if key in known and value is not None}
    options |= contestant.options
    arguments = {key: literal(value) for key, value in options.items()}
    model = factory(name, **arguments | bind(factory, options, contestant.spec, skip=1))
    for member in ("supports", "identity", "answer"):
        if inspect.getattr_static(model, member, None) is None and not hasattr(model, member):
            raise InputError(f"The adapter {adapter.name} from {adapter.origin} has no `{member}`. Add it.")
    return ReadyModel(replace(contestant, options=options), adapter, model)


def open_model(spec: str | Path, kind: str = "generate", **options: Any) -> Model:
    """The model that a spec names, for requests of a kind, not yet loaded."""
    return set_up_model(Contestant(str(spec), options), kind=kind).model
