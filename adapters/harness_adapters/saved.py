"""Contestants whose answers exist already: a file of outputs, or the task's own references."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness import Failure, InputError, Item, Output, Request, Result, Row, Table
from harness.files import fingerprint
from harness.tables import clean_text, fold, spellings

_ASKED_HEADERS = spellings("question") | spellings("answer_start") | spellings("text")


@dataclass(frozen=True)
class _ByItem:
    """Gives each item the text that is held for its id."""

    texts: Mapping[str, str | None] = field(default_factory=dict)
    lacking: str = ""
    supports = ("generate",)

    def identity(self) -> Mapping[str, Any]:
        return {"answers": fingerprint(self.texts)}

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        for position, request in enumerate(requests):
            text = self.texts.get(request.item)
            yield position, Failure(self.lacking) if text is None else Output(text, finish="stop")


class SavedAnswers(_ByItem):
    """Outputs made elsewhere, in a table's column `output`, matched by `id` or else by order."""

    def __init__(self, name: str, *, columns: Mapping[str, str] = {}, sheet: str | None = None) -> None:
        if not name:
            raise InputError("answers: needs a file, as in answers:outputs.csv.")
        super().__init__()
        self._name = name
        self._rows = Table(name, columns, sheet=sheet).rows(
            "output", may_be_blank=["output"], keep_blank_rows=True
        )

    def for_items(self, items: Sequence[Item], all_items: Sequence[Item]) -> _ByItem:
        rows = self._by_id(all_items, len(all_items)) or self._by_order(items, all_items)
        _check_pairing(items, rows)
        # An empty output is an answer. A null says that none was had, so its item fails.
        texts = {
            name: None if (text := row.raw("output")) == "" and row.value("output") is None else text
            for name, row in rows.items()
        }
        return _ByItem(texts, f"{self._name} has no output for this item.")

    def _by_id(self, items: Sequence[Item], total: int) -> dict[str, Row]:
        """Empty where the ids say nothing, and order must decide."""
        if not self._rows[0].has("id"):
            return {}
        ids = {item.id for item in items}
        # pandas writes whole numbers as 7.0 in a column that once had a gap.
        rows = {row.id.removesuffix(".0"): row for row in self._rows if row.id not in ids}
        rows |= {row.id: row for row in self._rows if row.id in ids}
        # Questions with no ids of their own are numbered from 1, where a program would count from 0.
        numbered = all(item.id == str(number) for number, item in enumerate(items, 1))
        if numbered and "0" in rows and str(total) not in rows:
            rows = {str(int(name) + 1) if name.isdecimal() else name: row for name, row in rows.items()}
        if ids & rows.keys():
            return rows
        if numbered and not any(str(number) in rows for number in range(1, total + 1)):
            return {}
        raise InputError(
            f'No id in {self._name} (the first is "{self._rows[0].id}") is one of the task\'s '
            f'(the first is "{items[0].id}"). Use the same ids, or none to match by order.'
        )

    def _by_order(self, items: Sequence[Item], all_items: Sequence[Item]) -> dict[str, Row]:
        total = len(all_items)
        are_first = items[-1].id == all_items[len(items) - 1].id
        if len(self._rows) != total and not (are_first and len(self._rows) == len(items)):
            each = "each sample of each item" if items[-1].sample else "each item"
            raise InputError(
                f"{self._name} has {len(self._rows)} answers for {total} items, so order can't match them. "
                f"Give one for {each}, or add an id column to both files."
            )
        return {item.id: row for item, row in zip(all_items, self._rows, strict=False)}


def _check_pairing(items: Sequence[Item], rows: Mapping[str, Row]) -> None:
    """Refuse rows that repeat other questions than their items', as after a sort, or from another test."""
    headers = [header for header in next(iter(rows.values())).cells if fold(header) in _ASKED_HEADERS]
    asked = {item.id: _asked(item) for item in items if headers}
    owners = {text: name for name, texts in asked.items() for text in texts}
    for header in headers:
        said = {name: _plain(row.cells.get(header)) for name, row in rows.items() if asked.get(name)}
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
    return [text for part in parts if (text := _plain(part))]


def _plain(cell: Any) -> str:
    return " ".join(clean_text(cell).casefold().split())


class ReferenceAnswers(_ByItem):
    """The task's own reference answers, as a contestant: `--model reference`."""

    def __init__(self, name: str) -> None:
        super().__init__()

    def for_items(self, items: Sequence[Item], all_items: Sequence[Item]) -> _ByItem:
        texts = {item.id: item.shot_answer or item.expected[0] for item in items if item.expected}
        if not texts:
            raise InputError(
                "This data has no reference answers to stand as a contestant. Add an `expected` column."
            )
        return _ByItem(texts, "The item has no reference answer.")
