"""The Items page and its data. A page opened from disk may load scripts but not JSON, so data is scripts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import msgspec

from harness import Message, Metric, Run
from harness.comparison import item_scores
from harness.store import ScoredItem
from harness.store.pairs import call_text, turns_of
from harness_leaderboard.board import FUZZY, STRICT, BoardCell, ColumnItems, Standing
from harness_leaderboard.columns import BoardColumn, definitions
from harness_leaderboard.markdown import render_markdown
from harness_leaderboard.privacy import Redactor, public_message, public_source

_FINDINGS = ("claims", "answer_claims", "criteria")


class _PublishedItem(msgspec.Struct, omit_defaults=True):
    id: str
    groups: Sequence[str]
    question: str = ""
    start: str = ""
    expected: Sequence[str] = ()


class _PublishedAnswer(msgspec.Struct, omit_defaults=True):
    scores: Sequence[float | None]
    failed: bool = False
    no_answer: bool = False
    corrected: bool = False
    cut: bool = False
    # All that follows is item text.
    output: str | None = None
    html: str = ""
    reasoning: str = ""
    tool_calls: Sequence[str] = ()
    reason: str = ""
    findings: Mapping[str, Sequence[tuple[str, str, str]]] | None = None
    """The grader's: each one's text, verdict and reason."""
    before: Sequence[int] = ()
    after: Sequence[int] = ()
    """The turns before and after the question, as places in the run's list of turns."""
    passages: Sequence[tuple[int, float]] = ()
    """Each one's place in the run's list of passages, and its score."""


def items_link(*cells: BoardCell, **view: str) -> str:
    """The address at which these runs' items stand side by side."""
    state = {"models": ".".join(each.row.name.slug for each in cells), **view}
    return f"{cells[0].column.items_page}#{urlencode({name: each for name, each in state.items() if each})}"


def items_view(standing: Standing, items: ColumnItems) -> dict[str, object]:
    column, cells = standing.column, standing.with_items
    metrics = {each.name: each for cell in cells for each in definitions(cell.run) if each.per_item}
    settings = {
        "folder": _folder(column),
        "models": [[each.row.name.slug, str(each.row.name)] for each in cells],
        "metrics": [
            {
                "name": each.name,
                "source": each.source,
                "better": each.better,
                "passMark": _pass_mark(each, items),
            }
            for each in sorted(metrics.values(), key=lambda each: each.name != column.metric.name)
        ],
        "matching": [FUZZY, STRICT] if STRICT in metrics else None,
    }
    return {"column": column, "settings": settings}


def item_scripts(column: BoardColumn, items: ColumnItems, redactor: Redactor) -> Iterator[tuple[str, bytes]]:
    """The questions once; for each run its answers, and apart from them its prompts, which are long."""
    questions = {item.id: item for own in reversed(list(items.values())) for item in own}
    longest = max(items.values(), key=len)
    order = list(dict.fromkeys([*(item.id for item in longest), *questions]))
    folder = _folder(column)
    if order:
        published = [_item(n, questions[name], column.runs[0], redactor) for n, name in enumerate(order, 1)]
        yield data_script(f"{folder}/questions.js", published)
    for row, own in items.items():
        if not own:
            continue
        by_id = {item.id: item for item in own}
        # A run that stopped early has not been asked every item.
        ordered = [by_id.get(name) or ScoredItem(name, "", None, (), {}) for name in order]
        answers = _answers(ordered, row.runs[column], redactor.item_text)
        yield data_script(f"{folder}/{row.name.slug}.js", answers)
        if redactor.item_text:
            yield data_script(f"{folder}/{row.name.slug}.prompts.js", [item.prompt for item in ordered])


def data_script(path: str, value: object) -> tuple[str, bytes]:
    # With no "<" in it, the file holds no markup even for a browser that takes it for a page.
    data = msgspec.json.encode(value).replace(b"<", b"\\u003c")
    return path, b"receive(%s,%s);\n" % (msgspec.json.encode(path), data)


def question_of(item: ScoredItem) -> str:
    """An item with no question, such as a text whose perplexity is taken, is known by its prompt."""
    return item.question if item.question or item.answer_start else item.prompt


def _folder(column: BoardColumn) -> str:
    return f"data/{column.name.slug}"


def _pass_mark(metric: Metric, items: ColumnItems) -> float | None:
    """The score from which an answer is right, where the metric has such a thing."""
    if metric.pass_mark is not None or not (metric.is_rate and metric.better == "higher"):
        return metric.pass_mark
    scores = {item.scores.get(metric.source) for own in items.values() for item in own} - {None}
    return 1.0 if scores and scores <= {0, 1} else None


def _item(number: int, item: ScoredItem, run: Run, redactor: Redactor) -> _PublishedItem:
    groups = [redactor.group(run, name) for name in dict.fromkeys((item.group, *item.tags)) if name]
    if not redactor.item_text:
        # An id may be a document's name, or the question itself.
        return _PublishedItem(str(number), groups)
    return _PublishedItem(redactor.text(item.id), groups, question_of(item), item.answer_start, item.expected)


def _answers(items: Sequence[ScoredItem], run: Run, item_text: bool) -> dict[str, Any]:
    stored = list(dict.fromkeys(name for item in items for name in item.scores))
    # A metric of the whole set, such as corpus BLEU, gives an item the score by which comparisons order it.
    derived = {
        each.name: item_scores(each, items)
        for each in definitions(run)
        if each.per_item and each.source not in stored
    }
    passages: dict[tuple[str, str], int] = {}
    turns: dict[tuple[str, str], int] = {}

    def numbered(messages: Sequence[Message], system: str = "") -> list[int]:
        return [turns.setdefault((each.role, each.text), len(turns)) for each in turns_of(messages, system)]

    answers = []
    for item in items:
        scores = [*map(item.scores.get, stored), *(each.get(item.id) for each in derived.values())]
        answer = _PublishedAnswer(
            scores, item.error is not None, item.no_answer, item.corrected, item.finish == "length"
        )
        if item_text:
            answer.output, answer.reasoning = item.output, item.reasoning
            answer.html = render_markdown(item.output or "")
            answer.reason = public_message(item.error, run) if item.error else item.reason
            if item.details:
                answer.findings = _findings(item) or None
            if item.tool_calls:
                answer.tool_calls = [call_text(each) for each in item.tool_calls]
            if item.history or item.system:
                answer.before = numbered(item.history, item.system)
            if item.tool_turns:
                answer.after = numbered(item.tool_turns)
            if item.passages:
                answer.passages = [
                    (passages.setdefault((each.source, each.text), len(passages)), each.score)
                    for each in item.passages
                ]
        answers.append(answer)
    sources = [(public_source(source), text) for source, text in passages]
    return {"metrics": [*stored, *derived], "answers": answers, "passages": sources, "turns": list(turns)}


def _findings(item: ScoredItem) -> dict[str, Sequence[tuple[str, str, str]]]:
    """Another scorer may use these names for something else, so only entries of the grader's shape count."""
    found = {
        kind: [
            (str(each["text"]), str(each["verdict"]), str(each.get("reason", "")))
            for each in entries
            if isinstance(each, Mapping) and {"text", "verdict"} <= each.keys()
        ]
        for kind in _FINDINGS
        if isinstance(entries := item.details.get(kind), list)
    }
    return {kind: entries for kind, entries in found.items() if entries}
