"""Opens models and calls them. Every request, for any purpose, goes through `CachedRunner`."""

from harness.runner.backends import (
    close_model,
    describe_model,
    model_option_names,
    open_contestant,
    open_model,
    split_spec,
)
from harness.runner.cached import CachedRunner, Results
from harness.runner.inference import check_requests, infer

__all__ = [
    "CachedRunner",
    "Results",
    "check_requests",
    "close_model",
    "describe_model",
    "infer",
    "model_option_names",
    "open_contestant",
    "open_model",
    "split_spec",
]
