"""Questions with answers in free text."""

import logging
from collections.abc import Sequence
from typing import Any

from harness import Decoding, InputError, Item, Table, Task
from harness_tasks.bundled import bundled
from harness_tasks.questions import open_questions
from harness_tasks.wording import next_turn

log = logging.getLogger(__name__)

BUNDLED = bundled("sermon_questions")


def open_qa(data: Table = BUNDLED, rubric: Any = None, references: bool = True) -> Task:
    """Free-text answers, graded against a reference or a rubric. The sample data is model-written.

    Args:
        data: A table with `question` and `expected`, or conversations. By default, 60 questions on sermons.
        rubric: Criteria for all rows: one, a list, or a text file with one a line.
        references: Set to false to run a table that has no reference answers.
    """
    items = _questions(data, needs_references=references and not rubric)
    scorers = scorers_for(items, "correctness", ["similarity", "overlap"], has_rubric=bool(rubric))
    if not scorers and any(item.prompt.context for item in items):
        scorers = ["faithfulness"]
    elif not rubric and (count := sum(not _is_gradable(item) for item in items)):
        log.info(
            "%d of the %d rows of %s have no reference, so only their style is measured. To grade them, add "
            "-T rubric=FILE, or compare two runs with `harness judge`.",
            *(count, len(items), data.name),
        )
        scorers.append("style")
    return Task(
        items,
        scorers,
        scorer_options=sparse_options(items),
        primary="sentence_length" if scorers == ["style"] else "",
        decoding=Decoding(stop=next_turn(items[0].prompt.cues[0])),
    )


def sparse_options(items: Sequence[Item]) -> dict[str, bool]:
    """Where rows differ in their kind of reference, --limit may leave a scorer none, which is no mistake."""
    kinds = {(bool(item.expected), bool(item.expected_calls), bool(item.rubric)) for item in items}
    return {"sparse": True} if len(kinds) > 1 else {}


def _is_gradable(item: Item) -> bool:
    return bool(item.expected or item.expected_calls or item.rubric)


def scorers_for(
    items: Sequence[Item], main: str, lexical: Sequence[str], has_rubric: bool = False
) -> list[str]:
    """The scorers that the items' references call for, the primary one first.

    `main` takes both text and tool calls. The `lexical` ones need a text reference on every item.
    """
    texts = [bool(item.expected) for item in items]
    return [
        *[main] * any(texts),
        *["tool_call"] * any(item.expected_calls for item in items),
        *["rubric"] * (has_rubric or any(item.rubric for item in items)),
        *(lexical if all(texts) else ()),
    ]


def _questions(data: Table, needs_references: bool) -> list[Item]:
    """A table may lack references, but not if a blank cell or a misnamed column is the likely cause."""
    items = open_questions(data, "optional")
    if not needs_references or all(map(_is_gradable, items)):
        return items
    if any(item.turns for item in items) or not (
        any(item.expected for item in items) or data.unused_columns()
    ):
        return items
    try:
        return open_questions(data)
    except InputError as error:
        raise InputError(f"{error} To run without references, add -T references=false.") from None
