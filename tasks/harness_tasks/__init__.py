"""The built-in tasks, one to a module, registered as any plugin's would be."""

from harness.hooks import Entries, hookimpl

_TASKS = ("askhist_cloze", "cmmlu", "multiple_choice", "perplexity", "short_qa")


@hookimpl
def harness_tasks() -> Entries:
    return {name: f"harness_tasks.{name}:{name}" for name in _TASKS}
