"""Model backends whose answers exist already: a file of outputs, or the task's own references."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import Any

from harness import Failure, InputError, Item, Output, Passage, Request, Result, Row, Table
from harness.files import fingerprint
from harness.tables import clean_text, fold, passages, read_messages, spellings, tool_calls
from harness.text import normalized

log = logging.getLogger(__name__)

_ASKED_HEADERS = spellings("question") | spellings("answer_start") | spellings("text")
_REPLY_COLUMNS = {
    "reasoning": ["reasoning_content", "thinking"],
    "tool_calls": ["function_call"],
    "passages": ["retrieved_passages", "retrieved_contexts", "retrieved"],
}


@dataclass(frozen=True)
class _ByItem:
    """Gives each item the replies that are held for its id, one for each of its turns."""

    replies: Mapping[str, Sequence[Output]] = field(default_factory=dict)
    lacking: str = ""
    histories: Mapping[str, int] = field(default_factory=dict)
    """How many messages precede the first turn of each item that has several."""
    supports = ("generate",)

    def identity(self) -> Mapping[str, Any]:
        return {"answers": fingerprint(self.replies)}

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        for position, request in enumerate(requests):
            replies, turn = self.replies.get(request.item), 0
            if request.item in self.histories and (prompt := getattr(request, "prompt", None)):
                turn = (len(prompt.history) - self.histories[request.item]) // 2
            yield position, replies[turn] if replies else Failure(self.lacking)


def _by_item(items: Sequence[Item], replies: Mapping[str, Sequence[Output]], lacking: str) -> _ByItem:
    """An earlier turn whose reply was not saved gets an empty one. Only the last turn is scored."""
    padded = {
        item.id: [*[Output(finish="stop")] * (len(item.turns) + 1 - len(found)), *found]
        for item in items
        if (found := replies.get(item.id))
    }
    return _ByItem(padded, lacking, {item.id: len(item.prompt.history) for item in items if item.turns})


class SavedAnswers(_ByItem):
    """Answers saved in a file's `output` column, matched to items by `id` or by order: answers:FILE."""

    def __init__(
        self,
        name: str,
        *,
        columns: Mapping[str, str] = {},
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> None:
        if not name:
            raise InputError("answers: needs a file, as in answers:outputs.csv.")
        super().__init__()
        self._name = name
        self._table = table = Table(name, columns, sheet=sheet, encoding=encoding, mapping_flag="-M columns=")
        only_calls = table.column("tool_calls", _REPLY_COLUMNS["tool_calls"]) and not table.column("output")
        retrieved = table.column("passages", _REPLY_COLUMNS["passages"])
        self._rows = table.rows(
            *([] if only_calls else ["output"]),
            optional=list(_REPLY_COLUMNS),
            may_be_blank=["output"],
            synonyms=_REPLY_COLUMNS | ({} if retrieved else {"passages": ["contexts", "context"]}),
            keep_blank_rows=True,
        )

    def reserve_outputs(self, data: Table) -> Table:
        """Where this file is also the task's data, its outputs must not serve as the references."""
        if not _is_same_table(self._table, data):
            return data
        headers = filter(None, map(self._rows[0].header, ("output", "tool_calls")))
        return replace(data, reserved=(*data.reserved, *headers))

    def for_items(self, items: Sequence[Item], all_items: Sequence[Item]) -> _ByItem:
        rows = self._by_id(items, all_items) or self._by_order(items, all_items)
        _check_pairing(items, rows)
        if (header := self._rows[0].header("output")) not in ("output", None):
            log.info('Columns of %s: output = "%s".', self._table.name, header)
        replies = {item.id: _replies(rows[item.id], item) for item in all_items if item.id in rows}
        return _by_item(all_items, replies, f"{self._name} has no output for this item.")

    def _by_id(self, items: Sequence[Item], all_items: Sequence[Item]) -> dict[str, Row]:
        """Empty where the ids say nothing, and order must decide."""
        if not self._rows[0].has("id"):
            return {}
        ids, total = {item.id for item in all_items}, len(all_items)
        # pandas writes whole numbers as 7.0 in a column that once had a gap.
        rows = {row.id.removesuffix(".0"): row for row in self._rows if row.id not in ids}
        rows |= {row.id: row for row in self._rows if row.id in ids}
        # Questions with no ids of their own are numbered from 1, where a program would count from 0.
        numbered = all(item.id == str(number) for number, item in enumerate(all_items, 1))
        if numbered and "0" in rows and str(total) not in rows:
            rows = {str(int(name) + 1) if name.isdecimal() else name: row for name, row in rows.items()}
        if any(item.id in rows for item in items):
            return rows
        if numbered and ids.isdisjoint(rows):
            return {}
        raise InputError(
            f'No id in {self._name} (the first is "{self._rows[0].id}") is one of the task\'s '
            f'(the first is "{items[0].id}"). Use the same ids, or match by order with '
            f"{self._table.matcher.advice({'id': ''})}."
        )

    def _by_order(self, items: Sequence[Item], all_items: Sequence[Item]) -> dict[str, Row]:
        total = len(all_items)
        are_first = all(item.id == each.id for item, each in zip(items, all_items, strict=False))
        if len(self._rows) != total and not (are_first and len(self._rows) == len(items)):
            each = "each sample of each item" if items[-1].sample else "each item"
            first = f" If they answer the first items, use --first {len(items)} in place of --limit."
            raise InputError(
                f"{self._name} has {len(self._rows)} answers for {total} items, so order can't match them. "
                f"Give one for {each}, or add an id column to both files."
                + (first if len(self._rows) == len(items) else "")
            )
        return {item.id: row for item, row in zip(all_items, self._rows, strict=False)}


def _is_same_table(answers: Table, data: Table) -> bool:
    if not (answers.path and data.path):
        return bool(answers.source == data.source)
    try:
        same_files = {each.resolve() for each in answers.files()} == {each.resolve() for each in data.files()}
        # The name that a reader gives a table includes a workbook's sheet.
        return same_files and answers.matcher.table == data.matcher.table
    except InputError:  # The data is no table, as a folder of texts is not, or the task will name its fault.
        return False


def _replies(row: Row, item: Item) -> list[Output]:
    """The row's reply to each turn. An empty output is an answer, but a null says that none was had."""
    text, reasoning = row.raw("output"), row.text("reasoning")
    calls = tool_calls(row.value("tool_calls"), row.where) if row.has("tool_calls") else ()
    earlier: list[str] = []
    if item.turns or isinstance(row.cell("output"), list | dict):
        value = row.value("output")
        if said := [each for each in read_messages(row, "output") if each.role == "assistant"]:
            *earlier, text = [each.content for each in said][-len(item.turns) - 1 :]
            reasoning, calls = reasoning or said[-1].reasoning, calls or said[-1].tool_calls
        elif item.turns and isinstance(value, list) and len(value) == len(item.turns) + 1:
            *earlier, text = map(clean_text, value)
    if not (text or calls or reasoning) and row.cell("output") is None:
        return []
    last = Output(
        text,
        "tool_calls" if calls else "stop",
        reasoning=reasoning,
        tool_calls=calls,
        passages=_retrieved(row, item),
    )
    return [*(Output(each, "stop") for each in earlier), last]


def _retrieved(row: Row, item: Item) -> tuple[Passage, ...]:
    """The passages that the user's application retrieved, unless they only repeat the item's own context."""
    if not row.has("passages"):
        return ()
    value = row.value("passages")
    if "\n\n".join(passages(value)) in item.prompt.context:
        return ()
    found = []
    for each in value if isinstance(value, list) else [value]:
        fields = each if isinstance(each, dict) else {}
        metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
        source = clean_text(fields.get("source") or metadata.get("source"))
        score = float(fields["score"]) if isinstance(fields.get("score"), int | float) else 0.0
        found += [Passage(source, text, score) for text in passages(each)]
    return tuple(found)


def _check_pairing(items: Sequence[Item], rows: Mapping[str, Row]) -> None:
    """Refuse rows that repeat other questions than their items', as after a sort, or from another test."""
    headers = [header for header in next(iter(rows.values())).cells if fold(header) in _ASKED_HEADERS]
    asked = {item.id: _asked(item) for item in items if headers}
    owners = {text: name for name, texts in asked.items() for text in texts}
    for header in headers:
        said = {name: _question_in(row, header) for name, row in rows.items() if asked.get(name)}
        said = {name: text for name, text in said.items() if text}
        for name, text in said.items():
            if text in owners and not any(text in own for own in asked[name]):
                raise InputError(
                    f"{rows[name].where} answers the question of item {owners[text]}, but is matched with "
                    f"item {name}. Put the rows of both files in one order, or give them the same ids."
                )
        # Either side may have wording around the question, and a few questions may have been edited since.
        strays = [name for name, text in said.items() if not any(text in o or o in text for o in asked[name])]
        if fold(header) in spellings("question") and 2 * len(strays) > len(said):
            raise InputError(
                f'{rows[strays[0]].where} has another "{header}" than item {strays[0]}, as most rows do. '
                "Check the file and its order, or delete that column if it is only worded differently."
            )


def _asked(item: Item) -> list[str]:
    prompt = item.prompt
    parts = prompt.question, prompt.answer_start, prompt.context, item.query
    return [text for part in parts if (text := normalized(part))]


def _question_in(row: Row, header: str) -> str:
    """A cell's text, or its last user turn. Empty for any other object."""
    if turns := [each.content for each in read_messages(row, header) if each.role == "user"]:
        return normalized(turns[-1])
    return "" if isinstance(row.value(header), dict) else normalized(clean_text(row.cells.get(header)))


class ReferenceAnswers(_ByItem):
    """The task's own reference answers, scored as if a model had given them."""

    def __init__(self, name: str) -> None:
        super().__init__()

    def reserve_outputs(self, data: Table) -> Table:
        return data

    def for_items(self, items: Sequence[Item], all_items: Sequence[Item]) -> _ByItem:
        replies = {item.id: [_reference(item)] for item in items if item.expected or item.expected_calls}
        if not replies:
            raise InputError(
                "This data has no reference answers for --model reference. Add an `expected` column."
            )
        return _by_item(items, replies, "The item has no reference answer.")


def _reference(item: Item) -> Output:
    text = item.shot_answer or next(iter(item.expected), "")
    if item.right and not item.lettered:
        # A reply is asked for under letters, and a choice's own text could be another choice's letter.
        text = ascii_uppercase[item.right[0]]
    return Output(text, "tool_calls" if item.expected_calls else "stop", tool_calls=item.expected_calls)
