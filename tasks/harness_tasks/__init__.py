"""The built-in tasks, registered as any plugin's would be."""

from harness import Entries, hookimpl

_GENERAL = ("short_qa", "open_qa", "multiple_choice", "classify", "extract", "perplexity")
_BENCHMARKS = ("askhist_cloze", "cmmlu", "sermon_qa", "style", "toxicity")
_SOAE = ("soae_classification", "soae_extraction", "soae_qa")


@hookimpl
def harness_tasks() -> Entries:
    modules = {name: name for name in (*_GENERAL, *_BENCHMARKS)} | dict.fromkeys(_SOAE, "soae")
    return {name: f"harness_tasks.{module}:{name}" for name, module in modules.items()}
