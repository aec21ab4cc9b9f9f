"""People's verdicts on single outputs. They lie apart from the scores, so every scoring applies them."""

from harness.store.jsonfiles import appending, read_log
from harness.store.records import Correction
from harness.store.run import Run

CORRECTED_SCORE = "accuracy"


def read_corrections(run: Run) -> dict[tuple[str, str | None], Correction]:
    """The latest correction of each item and output. One made for another output doesn't apply."""
    return {(each.item, each.output): each for each in read_log(run.folder / "corrections.jsonl", Correction)}


def add_correction(run: Run, correction: Correction) -> None:
    with appending(run.folder / "corrections.jsonl") as append:
        append(correction)
