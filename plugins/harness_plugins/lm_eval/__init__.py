"""lm-eval's tasks on our models, our engine in lm-eval's command, and its results as runs."""

from harness import Command, Entries, hookimpl
from harness.errors import require_extra

PREFIX = "lm_eval:"


@hookimpl
def harness_resolve_task(name: str) -> Entries | None:
    from harness_plugins.lm_eval.task_files import is_task_file

    if not (name.startswith(PREFIX) or is_task_file(name)):
        return None
    require_extra("lm-eval", "lm_eval")
    from harness_plugins.lm_eval.tasks import factories

    return factories(name.removeprefix(PREFIX))


@hookimpl
def harness_scorers() -> Entries:
    return {"lm_eval": f"{__name__}.scorer:lm_eval"}


@hookimpl
def harness_formulas() -> Entries:
    return {f"lm_eval_{name}": f"{__name__}.formulas:{name}" for name in ("bleu", "chrf", "mcc")}


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {
        "import": Command(f"{__name__}.commands:import_", "Turn lm-eval's result files into runs."),
        "lm_eval": Command(f"{__name__}.commands:lm_eval", "Run lm-eval's own command on our engine."),
    }


@hookimpl
def harness_functions() -> Entries:
    return {"import_results": f"{__name__}.importing:import_results"}
