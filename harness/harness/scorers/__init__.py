"""The built-in scorers, one to a module."""

from harness.hooks import Entries, hookimpl


@hookimpl
def harness_scorers() -> Entries:
    return {
        "match": "harness.scorers.match:match",
        "expected_logprob": "harness.scorers.likelihood:expected_logprob",
    }
