"""Test sets from documents, training data from Reddit, and a check for contamination."""

from harness import Command, Entries, hookimpl


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {
        "curate": Command(f"{__name__}.reddit.cli:curate", "Turn Reddit dumps into SFT rows and DPO pairs."),
        "make-qa": Command(
            f"{__name__}.cli:make_qa", "Have a model write test questions from your documents."
        ),
        "make-cloze": Command(f"{__name__}.cli:make_cloze", "Write cloze items from your documents."),
        "overlap": Command(f"{__name__}.cli:overlap", "Find test items in training data."),
    }


@hookimpl
def harness_functions() -> Entries:
    return {
        "curate_reddit": f"{__name__}.reddit:curate_reddit",
        "make_qa": f"{__name__}.qa:make_qa",
        "make_cloze": f"{__name__}.cloze:make_cloze",
        "overlap": f"{__name__}.contamination:overlap",
    }
