"""Reads `--data` as examples, pairs or documents, and splits and samples rows."""

import logging
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

from harness import InputError, Item, Prompt, Row, Table
from harness.documents import formatted_document, read_documents
from harness.files import fingerprint
from harness.options import refuse_unknown
from harness.planning import build_task, find_tasks
from harness.tables import clean_text
from harness_plugins.training.chats import last_answer, turns_in
from harness_plugins.training.rows import Document, Example, Pair, Turn

log = logging.getLogger(__name__)

T = TypeVar("T")
Prompted = TypeVar("Prompted", Example, Pair)

_MESSAGES = ("conversations", "conversation")
_AROUND_THE_QUESTION = ("context", "answer_start", "system", "history")


@dataclass(frozen=True)
class PromptOptions:
    """How rows become prompts, as with the options of the same names in `harness eval`.

    Args:
        columns: Our names for the table's columns, such as prompt=Q,completion=A.
        template: A Jinja template over a row's cells, which makes its prompt.
        instruction: Text that stands before every prompt.
        chat: Use the model's chat template, where it has one.
        task: Read the tables as this task does, and learn its prompts and expected answers.
    """

    columns: Mapping[str, str] | None = None
    template: str | None = None
    instruction: str = ""
    chat: bool = True
    task: str | None = None
    task_options: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "task_options", self.task_options or None)
        if self.task_options and not self.task:
            raise InputError("-T sets options of --task, and no task is named. Name one, or leave -T out.")


_DEFAULT_OPTIONS = PromptOptions()


@dataclass(frozen=True)
class Data:
    """One or more tables, or rows made in Python. Nothing is read until it is asked for."""

    parts: Sequence[Table | Example | Pair | Document]
    prompt_options: PromptOptions

    @classmethod
    def of(cls, given: Any, prompt_options: PromptOptions = _DEFAULT_OPTIONS) -> Self:
        # What the trainers call the prompt, the table reader knows as the question.
        names = {
            "question" if name == "prompt" else name: to
            for name, to in (prompt_options.columns or {}).items()
        }
        parts = [
            Table(each, names, prompt_options.template, split="train")
            if isinstance(each, str | Path)
            else each
            for each in (given if isinstance(given, list | tuple) else [given])
        ]
        if not parts or not all(isinstance(each, Table | Example | Pair | Document) for each in parts):
            raise InputError("The data is empty or of an unknown kind. Name a table, or give a list of rows.")
        return cls(parts, prompt_options)

    @property
    def sources(self) -> list[str]:
        names = (str(each.source) if isinstance(each, Table) else "Python" for each in self.parts)
        return list(dict.fromkeys(names))

    def rows(self, *required: str, **options: Any) -> list[Row]:
        """The rows of all the tables, as `Table.rows` gives them."""
        return [row for table in self._parts(Table) for row in table.rows(*required, **options)]

    def examples(self, labels: bool | None = False) -> list[Example]:
        """With `labels` true a label column is required, and with None it is read if any row is false."""
        return [
            example
            for part in self._parts(Example)
            for example in (self._examples(part, labels) if isinstance(part, Table) else [part])
        ]

    def pairs(self) -> list[Pair]:
        return [
            pair
            for part in self._parts(Pair)
            for pair in (self._pairs(part) if isinstance(part, Table) else [part])
        ]

    def documents(self) -> list[Document]:
        if self.prompt_options.task or self.prompt_options.template or self.prompt_options.instruction:
            raise InputError("Documents have no prompts. Leave out --task, --template and --instruction.")
        return [
            document
            for part in self._parts(Document)
            for document in (_documents(part) if isinstance(part, Table) else [part])
        ]

    def _parts(self, kind: type[T]) -> Iterator[Table | T]:
        for part in self.parts:
            if not isinstance(part, Table | kind):
                raise InputError(f"This trainer takes {kind.__name__} rows, not {type(part).__name__} rows.")
            yield part

    def _examples(self, table: Table, labels: bool | None) -> list[Example]:
        if self.prompt_options.task:
            return self._task_examples(table, self.prompt_options.task)
        label = ["label"] if labels or (labels is None and table.column("label")) else []
        answer = next((name for name in ("completion", "output", "expected") if table.column(name)), None)
        if not answer and table.column("messages", _MESSAGES):
            rows = table.rows("messages", *label, synonyms={"messages": _MESSAGES})
            examples = [self._conversation(row) for row in rows]
        else:
            answer = answer or "completion"
            rows = _prompted_rows(table, answer, *label)
            examples = [self._example(row, answer) for row in rows]
        if not label or not (labels or any(map(_is_marked_false, rows))):
            return examples
        try:
            return [replace(each, good=row.flag("label")) for each, row in zip(examples, rows, strict=True)]
        except InputError as error:
            if labels:
                raise
            raise InputError(f"{error} If the label means something else, add --columns label=.") from None

    def _task_examples(self, table: Table, name: str) -> list[Example]:
        """The prompts that a task would ask about these rows, with the answers that it would expect."""
        given: dict[str, Any] = {"data": table, "shots": 0, **(self.prompt_options.task_options or {})}
        given |= {"instruction": self.prompt_options.instruction} if self.prompt_options.instruction else {}
        given |= {} if self.prompt_options.chat else {"chat": False}
        examples = []
        for entry in find_tasks(name):
            ready = build_task(entry, given)
            refuse_unknown(given, ready.known, "task option", name)
            examples += [example_of(item, table) for item in ready.task.items]
        return examples

    def _pairs(self, table: Table) -> Iterator[Pair]:
        if self.prompt_options.task:
            raise InputError(
                "A task has no rejected answers. Leave out --task, and word prompts with --template."
            )
        implicit = not table.column("question") and turns_in(table.rows("chosen", "rejected")[0], "chosen")
        for row in (
            table.rows("chosen", "rejected") if implicit else _prompted_rows(table, "chosen", "rejected")
        ):
            chosen, rejected = self._example(row, "chosen"), self._example(row, "rejected")
            if chosen.prompt != rejected.prompt:
                raise InputError(f"{row.where}: chosen and rejected answer different prompts. Give them one.")
            yield Pair(chosen.prompt, chosen.completion, rejected.completion)

    def _conversation(self, row: Row) -> Example:
        if not (turns := turns_in(row, "messages")):
            raise InputError(
                f'{row.where} has no list of messages. Write [{{"role": "user", "content": "..."}}, ...].'
            )
        return self._from_turns(turns, row)

    def _example(self, row: Row, answer: str) -> Example:
        said = turns_in(row, answer)
        if len(said) > 1:
            return self._from_turns(said, row)
        completion = said[0][1] if said else row.text(answer)
        if answer == "expected" and _lists_alternatives(row.value(answer)):
            completion = row.texts(answer)[0]
        if asked := turns_in(row, "question") or _alpaca_turns(row):
            return self._from_turns((*asked, ("assistant", completion)), row)
        question, start = row.text("question"), row.text("answer_start")
        prompt = Prompt(
            question,
            start,
            self.prompt_options.instruction,
            row.text("context"),
            chat=self.prompt_options.chat,
        )
        return Example(prompt, completion)

    def _from_turns(self, turns: Sequence[Turn], row: Row) -> Example:
        # As in `Prompt`, the instruction opens the first question.
        opening = next(
            (i for i, (role, _) in enumerate(turns) if role == "user" and self.prompt_options.instruction),
            None,
        )
        turns = [
            (role, f"{self.prompt_options.instruction}\n\n{text}" if i == opening else text)
            for i, (role, text) in enumerate(turns)
        ]
        return last_answer(turns, self.prompt_options.chat, row.where)


def example_of(item: Item, table: Table) -> Example:
    """What a task asks, with the answer that it expects."""
    if not (answer := item.shot_answer or next(iter(item.expected), "")):
        raise InputError(f"Item {item.id} of {table.source} has no answer to learn. Give it one.")
    return Example(item.prompt, answer)


def _is_marked_false(row: Row) -> bool:
    with suppress(InputError):
        return not row.flag("label")
    return False


def _prompted_rows(table: Table, *others: str) -> list[Row]:
    prompt = "question" if table.column("question") else "prompt"
    return table.rows(prompt, *others, optional=_AROUND_THE_QUESTION)


def _lists_alternatives(cell: Any) -> bool:
    if isinstance(cell, dict):
        return "answer_start" in cell or "aliases" in cell
    return isinstance(cell, list) and all(isinstance(each, str) for each in cell)


def _alpaca_turns(row: Row) -> tuple[Turn, ...]:
    """The messages of a row that has a system message or a history of [question, answer] pairs."""
    turns = [("system", row.text("system"))] if row.has("system") else []
    for exchange in row.value("history") if row.has("history") else ():
        if not isinstance(exchange, list) or len(exchange) != 2:
            raise InputError(f'{row.where}: write "history" as [["question", "answer"], ...], or rename it.')
        turns += zip(("user", "assistant"), map(clean_text, exchange), strict=True)
    asked = Prompt(row.text("question"), context=row.text("context")).as_messages()[0]["content"]
    return (*turns, ("user", asked)) if turns else ()


def _documents(table: Table) -> list[Document]:
    """Those of a corpus, a file, a folder of files, or a table."""
    from harness_plugins.corpus.export import is_corpus
    from harness_plugins.corpus.reading import files

    path = Path(table.source).expanduser()
    formatted = is_corpus(path) or formatted_document(path)
    texts = [each.text for each in (files.read_documents(path) if formatted else read_documents(table))]
    if not (found := [Document(text) for each in texts if (text := clean_text(each))]):
        raise InputError(f"{table.source} holds no text. Add documents to it.")
    return found


def replay_size(own: int, share: float) -> int:
    """How much to add to `own` so that it makes up `share` of the whole. A share is never rounded to none."""
    return max(1, round(own * share / (1 - share))) if share else 0


def drawn(pool: Sequence[T], seed: int) -> Iterator[T]:
    """Random rows without end. None comes twice before all have come once."""
    generator = random.Random(seed)
    yield from generator.sample(pool, len(pool))
    log.warning("The replay data is too small for its share, so it is repeated.")
    while True:
        yield from generator.sample(pool, len(pool))


def replayed(pool: Sequence[T], own: int, share: float, seed: int) -> list[T]:
    return list(islice(drawn(pool, seed), replay_size(own, share)))


def split(rows: Sequence[Prompted], share: float) -> tuple[list[Prompted], list[Prompted]]:
    """A share of the prompts with their rows, and the others. Neither is empty if there are two prompts.

    It goes by what the prompts say, so another command, seed or order of rows finds the same parts.
    """
    keys = [fingerprint([each.prompt.context, each.prompt.question]) for each in rows]
    prompts = sorted(set(keys))
    size = round(len(prompts) * share)
    if 0 < share < 1:
        size = min(max(size, 1), len(prompts) - 1)
    first = set(prompts[:size])
    return (
        [each for each, key in zip(rows, keys, strict=True) if key in first],
        [each for each, key in zip(rows, keys, strict=True) if key not in first],
    )
