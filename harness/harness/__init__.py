"""Find out whether adapting a language model to your domain worked.

These names are the public API. Each is imported on first use, so that commands start quickly, and
plugins add functions such as `harness.leaderboard` and `harness.train`.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

_PUBLIC = {
    "comparison": ["compare", "Comparison"],
    "dry_run": ["preview"],
    "errors": ["InputError"],
    "evaluation": ["evaluate"],
    "hooks": ["Command", "Entries", "EvalOptions", "adapter", "hookimpl", "scorer", "task"],
    "metrics": ["Estimate", "Metric", "NO_ANSWER"],
    "models": [
        "Checks",
        "Closes",
        "Contestant",
        "Described",
        "HaltError",
        "Loads",
        "Model",
        "Prices",
        "Profile",
        "Recorded",
    ],
    "prompts": ["Message", "Passage", "Prompt", "Shot", "TooLongError", "ToolCall", "fit"],
    "registry": ["available", "load_plugin"],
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
        "likeliest",
        "total_tokens",
    ],
    "rescoring": ["correct", "rescore"],
    "runner": ["open_model"],
    "scoring": ["Answer", "Ask", "Report", "Score", "Scorer"],
    "store": ["Run", "find_run", "list_runs"],
    "tables": ["Row", "Table"],
    "tasks": ["Item", "Preset", "Task", "UNANSWERABLE", "describe", "generate_answer", "preset"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULES)

if TYPE_CHECKING:
    from harness.comparison import Comparison as Comparison
    from harness.comparison import compare as compare
    from harness.dry_run import preview as preview
    from harness.errors import InputError as InputError
    from harness.evaluation import evaluate as evaluate
    from harness.hooks import Command as Command
    from harness.hooks import Entries as Entries
    from harness.hooks import EvalOptions as EvalOptions
    from harness.hooks import adapter as adapter
    from harness.hooks import hookimpl as hookimpl
    from harness.hooks import scorer as scorer
    from harness.hooks import task as task
    from harness.metrics import NO_ANSWER as NO_ANSWER
    from harness.metrics import Estimate as Estimate
    from harness.metrics import Metric as Metric
    from harness.models import Checks as Checks
    from harness.models import Closes as Closes
    from harness.models import Contestant as Contestant
    from harness.models import Described as Described
    from harness.models import HaltError as HaltError
    from harness.models import Loads as Loads
    from harness.models import Model as Model
    from harness.models import Prices as Prices
    from harness.models import Profile as Profile
    from harness.models import Recorded as Recorded
    from harness.prompts import Message as Message
    from harness.prompts import Passage as Passage
    from harness.prompts import Prompt as Prompt
    from harness.prompts import Shot as Shot
    from harness.prompts import ToolCall as ToolCall
    from harness.prompts import TooLongError as TooLongError
    from harness.prompts import fit as fit
    from harness.registry import available as available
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
    from harness.requests import likeliest as likeliest
    from harness.requests import total_tokens as total_tokens
    from harness.rescoring import correct as correct
    from harness.rescoring import rescore as rescore
    from harness.runner import open_model as open_model
    from harness.scoring import Answer as Answer
    from harness.scoring import Ask as Ask
    from harness.scoring import Report as Report
    from harness.scoring import Score as Score
    from harness.scoring import Scorer as Scorer
    from harness.store import Run as Run
    from harness.store import find_run as find_run
    from harness.store import list_runs as list_runs
    from harness.tables import Row as Row
    from harness.tables import Table as Table
    from harness.tasks import UNANSWERABLE as UNANSWERABLE
    from harness.tasks import Item as Item
    from harness.tasks import Preset as Preset
    from harness.tasks import Task as Task
    from harness.tasks import describe as describe
    from harness.tasks import generate_answer as generate_answer
    from harness.tasks import preset as preset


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
