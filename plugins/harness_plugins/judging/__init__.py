"""`harness judge` and `harness rate`. This is imported at every start, so it only names things."""

from harness import Command, Entries, hookimpl


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {
        "judge": Command(f"{__name__}.commands:judge", "Have a model choose between two runs' answers."),
        "rate": Command(f"{__name__}.commands:rate", "Rate two runs' answers blind, or import ratings."),
    }


@hookimpl
def harness_functions() -> Entries:
    return {
        "judge": f"{__name__}.judge:judge",
        "rate": f"{__name__}.server:rate",
        "import_ratings": f"{__name__}.importing:import_ratings",
        "agreement": f"{__name__}.run_pair:agreement",
    }
