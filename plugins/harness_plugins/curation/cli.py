"""`harness make-qa`, `make-cloze` and `overlap`."""

import shlex
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any

from cyclopts import Parameter

from harness import flags
from harness.terminal import format_interval, format_value, print_json, print_line, print_table
from harness_plugins.curation import cloze, contamination, qa

_SHOWN = 20
_EXCERPT = 70


@flags.command_for(qa.make_qa)
def make_qa(source: str, /, *, json: flags.Json = False, **options: Any) -> int:
    """Have a chat model write questions and answers from your documents, as a spreadsheet to review.

    Args:
        source: A corpus, a file or folder of documents, or the output of `harness curate reddit`.
    """
    made = qa.make_qa(source, **options)
    (print_json if json else _print_questions)(made)
    return 1 if made.failed else 0


@flags.command_for(cloze.make_cloze)
def make_cloze(source: str, /, *, json: flags.Json = False, **options: Any) -> int:
    """Write cloze items for --task askhist_cloze, as a spreadsheet to review. No model is needed.

    Args:
        source: A corpus, a file or folder of documents, or the output of `harness curate reddit`.
    """
    made = cloze.make_cloze(source, **options)
    (print_json if json else _print_clozes)(made)
    return 1 if made.failed else 0


@flags.command_for(contamination.overlap)
def overlap(
    *run: str,
    train: Annotated[list[str], Parameter(consume_multiple=True)],
    task: str | None = None,
    json: flags.Json = False,
    **options: Any,
) -> None:
    """Check for contamination: find test items in training data, and give a run's scores without them.

    Args:
        run: Runs whose items to look for: ids, unique starts of them, or folders.
    """
    overlaps = contamination.overlap(*run, train=train, task=task, **options)
    if json:
        print_json({"overlaps": overlaps})
    else:
        for each in overlaps:
            _print_overlap(each)


def _print_questions(made: qa.QuestionSet) -> None:
    _print_filters("Questions", len(made.items), made.dropped)
    if made.training_file:
        _print_filters("Training rows", made.training_rows, made.training_dropped)
        print_line(f"Wrote {made.training_rows:,} training rows to {made.training_file}.")
    if made.cost is not None:
        print_line(f"The model's replies cost {made.cost:.4f}, counting those that were cached.")
    if made.failed:
        print_line("The same command with --overwrite asks again for those that failed.")
    questions = f"{len(made.items):,} question{'s' * (len(made.items) != 1)}"
    print_line(f"Wrote {questions} to {made.file}. Check each against its quote, then:")
    print_line(f"harness eval --task short_qa --data {shlex.quote(str(made.file))} --model MODEL")


def _print_filters(title: str, kept: int, dropped: Mapping[str, int]) -> None:
    left = kept + sum(dropped.values())
    rows = [["asked for", "", f"{left:,}"]]
    rows += [[reason, f"{count:,}", f"{(left := left - count):,}"] for reason, count in dropped.items()]
    print_table([title, "Removed", "Left"], rows)


def _print_clozes(clozes: cloze.Clozes) -> None:
    counts = Counter(item.group for item in clozes.items).most_common()
    print_table(["Answer", "Items"], counts)
    if clozes.dropped:
        print_table(["Dropped", "Facts"], clozes.dropped.items())
    if clozes.failed:
        print_line("The same command with --overwrite asks again for those that failed.")
    print_line(f"Wrote {len(clozes.items):,} items to {clozes.file}. Delete the rows that are unclear, then:")
    print_line(f"harness eval --task askhist_cloze --data {shlex.quote(str(clozes.file))} --model MODEL")


def _print_overlap(overlap: contamination.Overlap) -> None:
    of_run = f", run {overlap.run[:10]} ({overlap.model})" if overlap.run else ""
    counts = Counter(match.match for match in overlap.matches)
    detail = (
        f" ({', '.join(f'{count:,} {name}' for name, count in sorted(counts.items()))})" if counts else ""
    )
    print_line(f"{overlap.task}{of_run}: {counts.total():,} of {overlap.n:,} items found{detail}.\n")
    if overlap.matches:
        print_table(
            ["Item", "Match", "Similarity", "Part", "Text", "Where"],
            (
                [
                    m.id,
                    m.match,
                    f"{m.similarity:.0%}",
                    m.part,
                    " ".join(m.test_text.split())[:_EXCERPT],
                    m.where,
                ]
                for m in sorted(overlap.matches, key=lambda match: -match.similarity)[:_SHOWN]
            ),
        )
    if len(overlap.matches) > _SHOWN:
        print_line(f"{len(overlap.matches) - _SHOWN:,} more. --out FILE.csv lists them all.\n")
    if overlap.scores:
        rows = [
            [metric.name, title, format_value(found.value, metric), format_interval(found, metric), found.n]
            for metric in overlap.definitions
            for subset, title in {
                "all": "all",
                "clean": "without those found",
                "found": "those found",
            }.items()
            if metric.name != "no_answer" and (found := overlap.scores[subset].get(metric.name))
        ]
        print_table(["Metric", "Items", "Value", "95% confidence interval", "Count"], rows)
    if overlap.failed:
        print_line(f"The run is incomplete: its {overlap.failed:,} failed items are in no score.")
