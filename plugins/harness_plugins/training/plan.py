"""Checks a training's options and reads its data, with no model."""

import inspect
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

from harness import InputError
from harness.files import digest, fingerprint
from harness.options import as_json, bind, option_names, refuse_unknown
from harness.registry import DISTRIBUTION, Entry, registry
from harness.store import DataRecord
from harness_plugins.training.data import Data
from harness_plugins.training.recipe import Recipe
from harness_plugins.training.settings import Settings, Wording


@dataclass(frozen=True)
class Plan:
    method: str
    recipe: Recipe
    settings: Settings
    options: Mapping[str, Any]
    """The settings, the wording and the trainer's own options, as JSON."""
    data: list[DataRecord]
    origin: str
    code: str
    """The hash of a stranger's trainer, which is often edited in place under one version number."""


def read_options(method: str, options: Mapping[str, Any]) -> tuple[Entry, Settings, Wording]:
    """The trainer and its common options, checked without reading any data."""
    entry = registry().entry("trainers", method)
    known = [*option_names(Settings), *option_names(Wording), *option_names(entry.load(), skip=1)]
    refuse_unknown(options, known, "option", f"train {method}")
    return entry, Settings(**bind(Settings, options, method)), Wording(**bind(Wording, options, method))


def plan(method: str, data: Any, **options: Any) -> Plan:
    """Raises `InputError` for anything wrong with the options or the data."""
    entry, settings, wording = read_options(method, options)
    factory = entry.load()
    tables = {"data": Data.of(data, wording)}
    for name in data_options(factory):
        if (given := options.pop(name, None)) is not None:
            # General data has a layout and instructions of its own.
            tables[name] = Data.of(given, Wording(chat=wording.chat) if name == "replay" else wording)
    own = bind(factory, options, method, skip=1)
    recipe = factory(tables["data"], **own | {name: tables[name] for name in own if name in tables})
    if not isinstance(recipe, Recipe):
        raise InputError(f"The trainer {method} from {entry.origin} must return a harness.Recipe.")
    records = [
        DataRecord(role, tables.get(role, tables["data"]).sources, len(rows), _fingerprint(rows))
        for role, rows in recipe.rows.items()
        if rows
    ]
    stored = asdict(settings) | asdict(wording) | {n: own[n] for n in own if n not in data_options(factory)}
    source = getattr(inspect.getmodule(factory), "__file__", None)
    code = digest(Path(source)) if source and not entry.origin.startswith(DISTRIBUTION) else ""
    return Plan(method, recipe, settings, as_json(stored), records, entry.origin, code)


def data_options(factory: Any) -> list[str]:
    """The options of a trainer that name more data."""
    _, *parameters = inspect.signature(factory, eval_str=True).parameters.values()
    return [each.name for each in parameters if Data in (each.annotation, *get_args(each.annotation))]


def _fingerprint(rows: Any) -> str:
    return fingerprint([fingerprint(row) for row in rows])
