"""Training data from Reddit, cloze items from documents, and the overlap of tests with training data."""

from harness import Command, Entries, hookimpl


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {
        "curate": Command(f"{__name__}.commands:curate", "Turn Reddit dumps into SFT rows and DPO pairs."),
        "make-cloze": Command(f"{__name__}.commands:make_cloze", "Write cloze items from your documents."),
        "overlap": Command(f"{__name__}.commands:overlap", "Find test items in training data."),
    }


@hookimpl
def harness_functions() -> Entries:
    return {
        "curate_reddit": f"{__name__}.reddit.curating:curate_reddit",
        "make_cloze": f"{__name__}.cloze.making:make_cloze",
        "overlap": f"{__name__}.overlap.report:overlap",
    }
