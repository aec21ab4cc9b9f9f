"""People's verdicts on single outputs. They lie apart from the scores, so every scoring applies them."""

from collections.abc import Mapping
from contextlib import suppress

from harness.files import fingerprint
from harness.store.jsonfiles import appending, read_log
from harness.store.records import Correction
from harness.store.run import Run
from harness.tasks import Item, identity_of

_LOG = "corrections.jsonl"


def subject_of(item: Item) -> str:
    return fingerprint([identity_of(item), item.prompt.context])


def add_correction(run: Run, correction: Correction) -> None:
    with appending(run.folder / _LOG) as append:
        append(correction)


def gather_corrections(run: Run, answers: Mapping[str, tuple[Item, str | None]]) -> dict[str, Correction]:
    """By item, the latest correction of its output, in whichever run of the folder that was made.

    Those of other runs are copied into this one, which then keeps them when the others are deleted.
    """
    own = list(read_log(run.folder / _LOG, Correction))
    others = []
    for path in run.folder.resolve().parent.glob(f"*/{_LOG}"):
        with suppress(OSError):
            others += [
                each
                for each in read_log(path, Correction)
                if each.item in answers and each.subject == subject_of(answers[each.item][0])
            ]
    latest = {
        each.item: each
        for each in sorted([*others, *own], key=lambda each: each.created)
        if each.item in answers and each.output == answers[each.item][1]
    }
    for correction in set(latest.values()).difference(own):
        add_correction(run, correction)
    return latest
