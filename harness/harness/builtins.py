"""Registers the core's own commands and formulas, as a plugin would."""

from harness.hooks import Command, Entries, hookimpl

_COMMANDS = {
    "eval": "Run tasks on models.",
    "show": "Show stored runs, or one run's items.",
    "compare": "Say whether runs are better or worse than the first.",
    "rescore": "Score stored outputs again, without the model.",
    "correct": "Overrule the verdict on one item.",
    "list": "List tasks, model backends, scorers and trainers.",
}


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {name: Command(f"harness.cli.{name}:command", text) for name, text in _COMMANDS.items()}


@hookimpl
def harness_formulas() -> Entries:
    names = ("mean", "ratio", "perplexity", "bleu", "f1", "macro_f1")
    return {name: f"harness.statistics.formulas:{name}" for name in names}
