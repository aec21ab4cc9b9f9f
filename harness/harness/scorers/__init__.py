"""The built-in scorers, one to a module."""

from harness.hooks import Entries, hookimpl

_SCORERS = ("choice", "match", "overlap", "perplexity", "squad")


@hookimpl
def harness_scorers() -> Entries:
    return {
        **{name: f"harness.scorers.{name}:{name}" for name in _SCORERS},
        "expected_logprob": "harness.scorers.likelihood:expected_logprob",
    }
