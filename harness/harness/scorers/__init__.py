"""The built-in scorers, by name. A scorer's module is imported only when it is used."""

from harness.hooks import Entries, hookimpl

_MODULES = {
    "choice": "choice",
    "correctness": "graded",
    "expected_logprob": "likelihood",
    "extraction": "extraction",
    "faithfulness": "graded",
    "jaccard": "lexical",
    "json_schema": "structured",
    "label": "label",
    "match": "match",
    "overlap": "bleu_rouge",
    "perplexity": "perplexity",
    "rubric": "graded",
    "similarity": "similarity",
    "squad": "squad",
    "style": "style",
    "tfidf": "lexical",
    "tool_call": "structured",
    "toxicity": "toxicity",
    "valid_json": "structured",
}


@hookimpl
def harness_scorers() -> Entries:
    return {name: f"harness.scorers.{module}:{name}" for name, module in _MODULES.items()}


@hookimpl
def harness_formulas() -> Entries:
    return {"jensen_shannon": "harness.scorers.style:jensen_shannon"}
