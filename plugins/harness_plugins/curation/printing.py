"""The curation commands' results, as the terminal shows them."""

import shlex
from collections import Counter
from typing import TYPE_CHECKING

from harness.terminal import format_interval, format_value, print_line, print_table

if TYPE_CHECKING:
    from harness_plugins.curation.cloze.making import Clozes
    from harness_plugins.curation.overlap.report import Overlap
    from harness_plugins.curation.reddit.curating import Curated

_SHOWN = 20
_GLIMPSE = 70


def print_curated(curated: "Curated") -> None:
    for rows in ("submissions", "comments"):
        steps = [step for step in curated.steps if step.rows == rows]
        print_table(
            [rows.title(), "Removed", "Left"],
            ([step.filter, f"{step.removed:,}" if step.removed else "", f"{step.left:,}"] for step in steps),
        )
    if curated.rows:
        kinds = ("sft", "dpo", "answers")
        print_table(
            ["Split", "Threads", "SFT rows", "DPO pairs", "Answers"],
            (
                [split, f"{threads:,}", *(f"{curated.rows.get(f'{kind}/{split}', 0):,}" for kind in kinds)]
                for split, threads in curated.threads.items()
            ),
        )
        print_line(f"Written to {curated.folder}.")
    for note in curated.notes:
        print_line(note)


def print_clozes(clozes: "Clozes") -> None:
    counts = Counter(item.group for item in clozes.items).most_common()
    print_table(["Answer", "Items"], counts)
    if clozes.dropped:
        print_table(["Dropped", "Facts"], clozes.dropped.items())
    if clozes.failed:
        print_line("The same command with --overwrite asks again for those that failed.")
    print_line(f"Wrote {len(clozes.items):,} items to {clozes.file}. Delete the rows that are unclear, then:")
    print_line(f"harness eval --task askhist_cloze --data {shlex.quote(str(clozes.file))} --model MODEL")


def print_overlap(overlap: "Overlap") -> None:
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
                    " ".join(m.test_text.split())[:_GLIMPSE],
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
        print_table(["Metric", "Items", "Value", "95% interval", "Count"], rows)
    if overlap.failed:
        print_line(f"The run is incomplete: its {overlap.failed:,} failed items are in no score.")
