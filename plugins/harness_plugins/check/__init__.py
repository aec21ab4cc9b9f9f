"""`harness check`, with its general tasks. This is imported at every start, so it only names things."""

from harness import Command, Entries, hookimpl

GENERAL_TASKS = ("general_knowledge", "general_arithmetic", "general_instructions", "general_text")


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {"check": Command(f"{__name__}.command:check", "Find what a fine-tune learnt and what it forgot.")}


@hookimpl
def harness_functions() -> Entries:
    return {"check": f"{__name__}.api:check"}


@hookimpl
def harness_tasks() -> Entries:
    return {name: f"{__name__}.general_tasks:{name}" for name in GENERAL_TASKS}


@hookimpl
def harness_scorers() -> Entries:
    return {
        "behaviour": f"{__name__}.behaviour:behaviour",
        "instruction": f"{__name__}.instructions:instruction",
    }
