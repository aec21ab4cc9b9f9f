"""Contestants whose answers exist already: a file of outputs, or the task's own references."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness import Failure, InputError, Item, Output, Request, Result, Table
from harness.files import fingerprint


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
        self._table = Table(name, columns, sheet=sheet)
        self._rows = self._table.rows("output", may_be_blank=["output"], keep_blank_rows=True)

    def for_items(self, items: Sequence[Item], total: int) -> _ByItem:
        # An empty output is an answer. A null says that none was had, so its item fails.
        texts = {row.id: None if row.value("output") is None else row.raw("output") for row in self._rows}
        lacking = f"{self._name} has no output for this item."
        numbered = all(item.id == str(number) for number, item in enumerate(items, 1))
        if self._rows[0].has("id"):
            if any(item.id in texts for item in items) and (not numbered or "0" not in texts):
                return _ByItem(texts, lacking)
            # Questions with no ids of their own are numbered from 1, and other ids can't mean those.
            if not numbered:
                raise InputError(
                    f'No id in {self._name} (the first is "{self._rows[0].id}") is one of the task\'s '
                    f'(the first is "{items[0].id}"). Use the same ids, or none to match by order.'
                )
        if len(texts) not in (len(items), total):
            raise InputError(
                f"{self._name} has {len(texts)} answers for {total} items, so order can't match them. "
                "Give one for each item, or add an id column to both files."
            )
        return _ByItem(dict(zip((item.id for item in items), texts.values(), strict=False)), lacking)


class ReferenceAnswers(_ByItem):
    """The task's own reference answers, as a contestant: `--model reference`."""

    def __init__(self, name: str) -> None:
        super().__init__()

    def for_items(self, items: Sequence[Item], total: int) -> _ByItem:
        texts = {item.id: item.shot_answer or item.expected[0] for item in items if item.expected}
        if not texts:
            raise InputError(
                "This data has no reference answers to stand as a contestant. Add an `expected` column."
            )
        return _ByItem(texts, "The item has no reference answer.")
