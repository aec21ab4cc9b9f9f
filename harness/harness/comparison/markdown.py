"""Comparisons as Markdown for a pull request. Names, questions and outputs are never read as markup."""

import re
from collections.abc import Iterable, Iterator, Sequence

from harness.comparison.results import FIGURES, Comparison, by_pair, shortened
from harness.terminal import printable

_LOST_SHOWN = 3
_SHOWN_CHARACTERS = 200

# Emphasis, links, HTML, mathematics and tables, and what GitHub makes of mentions, issues, URLs and emoji.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@#]|(?<![^\W_])_|_(?![^\W_])|://|www\.|:[\w+-]+:", re.IGNORECASE)


def markdown_summary(comparisons: Sequence[Comparison]) -> str:
    """Each verdict in a sentence, a table of the differences, and a few of the items that were lost."""
    deciding = [first for first, *_ in by_pair(comparisons)]
    blocks = ["## Evaluation results"]
    blocks += [f"**{each.word.capitalize()}.** {markdown_text(each.sentence)}" for each in deciding]
    if not deciding:
        return "\n\n".join([*blocks, "No runs could be compared.\n"])
    headings = ["Task", "Model", "Baseline", "Metric", "Before", "After", *FIGURES]
    rows = [[each.title, each.name_b, each.name_a, each.metric, *each.figures()] for each in deciding]
    blocks.append("\n".join(map(_row, [headings, ["---"] * len(headings), *rows])))
    notes = dict.fromkeys(note for each in deciding for note in each.notes)
    blocks += [f"Note: {markdown_text(note)}" for note in notes]
    blocks += ["\n".join(_lost(each)) for each in deciding if each.lost_items()]
    return "\n\n".join(blocks) + "\n"


def markdown_text(text: str) -> str:
    """Text on one line, with each word that Markdown would act on in a code span."""
    return " ".join(_code(word) if _MARKUP.search(word) else word for word in printable(text).split())


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    space = " " if "`" in text else ""
    return f"{fence}{space}{text}{space}{fence}"


def _quoted(text: str | None) -> str:
    line = shortened(printable(text or ""), _SHOWN_CHARACTERS)
    return _code(line) if line else "(empty)"


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(markdown_text(cell).replace("|", r"\|") for cell in cells) + " |"


def _lost(each: Comparison) -> Iterator[str]:
    graded = any(score not in (0, 1) for item in each.changed for score in (item.score_a, item.score_b))
    what = "scored lower" if each.definition.better == "neither" else "scored worse" if graded else "lost"
    yield f"### Items that {markdown_text(f'{each.name_b} {what} on {each.title}')}: {len(each.lost):,}\n"
    for item in each.lost_items()[:_LOST_SHOWN]:
        yield f"- Item {_quoted(item.id)}: {_quoted(item.question)}"
        if item.expected:
            yield f"  - Expected: {_quoted(' | '.join(item.expected))}"
        yield f"  - Before: {_quoted(item.output_a)}"
        yield f"  - After: {_quoted(item.output_b)}"
