"""`harness study`. This is imported at every start, so it only names things."""

from harness import Command, Entries, hookimpl


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {"study": Command(f"{__name__}.command:study", "Run a study from its data to its report.")}


@hookimpl
def harness_functions() -> Entries:
    return {"study": f"{__name__}.api:study"}
