"""The scripts that carry a column's items. A page opened from disk may load scripts, but not JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from harness import Passage
from harness.store import Manifest, ScoredItem
from harness_leaderboard.columns import Column
from harness_leaderboard.privacy import public_text, public_value
from harness_leaderboard.standings import Items


class _Question(msgspec.Struct, omit_defaults=True):
    id: str
    groups: Sequence[str]
    question: str = ""
    start: str = ""
    expected: Sequence[str] = ()


class _Answer(msgspec.Struct, omit_defaults=True):
    scores: Sequence[float | None]
    failed: bool = False
    silent: bool = False
    corrected: bool = False
    cut: bool = False
    output: str | None = None
    reason: str = ""
    passages: Sequence[tuple[int, float]] = ()
    """Each one's place in the run's list of passages, and its score."""


def item_scripts(column: Column, items: Items, item_text: bool) -> Iterator[tuple[str, bytes]]:
    """The questions once; for each run its answers, and apart from them its prompts, which are long."""
    first = next((each for each in items.values() if each), ())
    folder = f"data/{column.name.slug}"
    if first:
        yield _script(
            f"{folder}/questions.js", [_question(n, each, item_text) for n, each in enumerate(first, 1)]
        )
    for competitor, own in items.items():
        if not own:
            continue
        by_id = {item.id: item for item in own}
        ordered = [by_id[item.id] for item in first]
        manifest = competitor.runs[column].manifest
        yield _script(f"{folder}/{competitor.name.slug}.js", _answers(ordered, manifest, item_text))
        if item_text:
            yield _script(f"{folder}/{competitor.name.slug}.prompts.js", [item.prompt for item in ordered])


def question_of(item: ScoredItem) -> str:
    """An item with no question, such as a text whose perplexity is taken, is known by its prompt."""
    return item.question if item.question or item.answer_start else item.prompt


def _question(number: int, item: ScoredItem, item_text: bool) -> _Question:
    groups = [public_text(name) for name in dict.fromkeys((item.group, *item.tags)) if name]
    if not item_text:
        # An id may be a document's name, or the question itself.
        return _Question(str(number), groups)
    return _Question(public_text(item.id), groups, question_of(item), item.answer_start, item.expected)


def _answers(items: Sequence[ScoredItem], manifest: Manifest, item_text: bool) -> dict[str, Any]:
    metrics = list(dict.fromkeys(name for item in items for name in item.scores if name != "no_answer"))
    passages: dict[tuple[str, str], int] = {}

    def numbered(passage: Passage) -> tuple[int, float]:
        return passages.setdefault((passage.source, passage.text), len(passages)), passage.score

    answers = []
    for item in items:
        scores = [item.scores.get(name) for name in metrics]
        answer = _Answer(
            scores, item.error is not None, item.no_answer, item.corrected, item.finish == "length"
        )
        if item_text:
            answer.output = item.output
            answer.reason = public_text(item.error or item.reason, manifest)
            answer.passages = [*map(numbered, item.passages)] or ()
        answers.append(answer)
    sources = [(public_value(source), text) for source, text in passages]
    return {"metrics": metrics, "answers": answers, "passages": sources}


def _script(path: str, value: object) -> tuple[str, bytes]:
    # With no "<" in it, the file holds no markup even for a browser that takes it for a page.
    data = msgspec.json.encode(value).replace(b"<", b"\\u003c")
    return path, b"receive(%s,%s);\n" % (msgspec.json.encode(path), data)
