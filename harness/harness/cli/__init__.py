"""The command line: one module a command. Each parses, calls the Python API and prints."""

from harness.hooks import Command, hookimpl


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {
        "eval": Command("harness.cli.eval:command", "Run tasks on models."),
        "show": Command("harness.cli.show:command", "Show stored runs, or one run's items."),
        "compare": Command(
            "harness.cli.compare:command", "Say whether runs are better or worse than the first."
        ),
        "rescore": Command("harness.cli.rescore:command", "Score stored outputs again, without the model."),
        "correct": Command("harness.cli.correct:command", "Overrule the verdict on one item."),
        "list": Command("harness.cli.list:command", "List tasks, adapters, scorers and trainers."),
    }
