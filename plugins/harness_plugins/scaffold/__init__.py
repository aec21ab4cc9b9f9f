"""`harness new-plugin`. This is imported at every start, so it only names things."""

from harness import Command, Entries, hookimpl


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {
        "new-plugin": Command(f"{__name__}.command:command", "Start a plugin package that works as it is.")
    }


@hookimpl
def harness_functions() -> Entries:
    return {"new_plugin": f"{__name__}.command:new_plugin"}
