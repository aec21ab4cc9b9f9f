"""The built-in scorers. Each has a module, beside those that hold what they share."""

from harness.hooks import Entries, hookimpl

_MODULES = {
    "choice": "choice",
    "expected_logprob": "likelihood",
    "extraction": "extraction",
    "jaccard": "lexical",
    "label": "label",
    "match": "match",
    "overlap": "overlap",
    "perplexity": "perplexity",
    "similarity": "similarity",
    "squad": "squad",
    "style": "style",
    "tfidf": "lexical",
    "toxicity": "toxicity",
}


@hookimpl
def harness_scorers() -> Entries:
    return {name: f"harness.scorers.{module}:{name}" for name, module in _MODULES.items()}


@hookimpl
def harness_formulas() -> Entries:
    return {"jensen_shannon": "harness.scorers.stylometry:jensen_shannon"}
