"""Find out whether adapting a language model to your domain worked.

These names are the public API. Each is imported on first use, so that commands start quickly, and
plugins add functions such as `harness.leaderboard` and `harness.train`.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

_PUBLIC = {
    "catalogue": ["available"],
    "comparison": ["compare"],
    "errors": ["InputError"],
    "evaluation": ["evaluate"],
    "extensions": ["Contestant", "EvalOptions"],
    "hooks": ["Command", "hookimpl"],
    "metrics": ["Estimate", "Metric"],
    "models": ["HaltError", "Model", "Prices", "Profile"],
    "planning.model_setup": ["open_model"],
    "presets": ["preset"],
    "previewing": ["preview"],
    "prompts": ["Passage", "Prompt", "Shot"],
    "registry": ["load_plugin"],
    "requests": [
        "Classify",
        "Decoding",
        "Embed",
        "Failure",
        "Generate",
        "Logprobs",
        "Output",
        "Request",
        "Result",
    ],
    "rescoring": ["correct", "rescore"],
    "scoring": ["Answer", "Ask", "Report", "Score", "Scorer"],
    "store.run": ["Run", "find_run", "list_runs"],
    "tables": ["Row", "Table"],
    "tasks": ["Item", "Task"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}

if TYPE_CHECKING:
    from harness.catalogue import available as available
    from harness.comparison import compare as compare
    from harness.errors import InputError as InputError
    from harness.evaluation import evaluate as evaluate
    from harness.extensions import Contestant as Contestant
    from harness.extensions import EvalOptions as EvalOptions
    from harness.hooks import Command as Command
    from harness.hooks import hookimpl as hookimpl
    from harness.metrics import Estimate as Estimate
    from harness.metrics import Metric as Metric
    from harness.models import HaltError as HaltError
    from harness.models import Model as Model
    from harness.models import Prices as Prices
    from harness.models import Profile as Profile
    from harness.planning.model_setup import open_model as open_model
    from harness.presets import preset as preset
    from harness.previewing import preview as preview
    from harness.prompts import Passage as Passage
    from harness.prompts import Prompt as Prompt
    from harness.prompts import Shot as Shot
    from harness.registry import load_plugin as load_plugin
    from harness.requests import Classify as Classify
    from harness.requests import Decoding as Decoding
    from harness.requests import Embed as Embed
    from harness.requests import Failure as Failure
    from harness.requests import Generate as Generate
    from harness.requests import Logprobs as Logprobs
    from harness.requests import Output as Output
    from harness.requests import Request as Request
    from harness.requests import Result as Result
    from harness.rescoring import correct as correct
    from harness.rescoring import rescore as rescore
    from harness.scoring import Answer as Answer
    from harness.scoring import Ask as Ask
    from harness.scoring import Report as Report
    from harness.scoring import Score as Score
    from harness.scoring import Scorer as Scorer
    from harness.store.run import Run as Run
    from harness.store.run import find_run as find_run
    from harness.store.run import list_runs as list_runs
    from harness.tables import Row as Row
    from harness.tables import Table as Table
    from harness.tasks import Item as Item
    from harness.tasks import Task as Task


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        globals()[name] = found = getattr(importlib.import_module(f"harness.{_MODULES[name]}"), name)
        return found
    # `from harness import a_module` asks here first, maybe while plugins are still being imported.
    if not name.startswith("_") and importlib.util.find_spec(f"harness.{name}") is None:
        from harness.registry import registry

        if name in registry().entries("functions"):
            return registry().load("functions", name)
    raise AttributeError(f"module 'harness' has no attribute '{name}'")


def __dir__() -> list[str]:
    from harness.registry import registry

    return sorted([*_MODULES, *registry().entries("functions")])
