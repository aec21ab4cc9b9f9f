"""Reads `--data` as examples, pairs or documents, and splits and samples rows."""

import logging
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self, TypeVar

from harness import InputError, Item, Message, Prompt, Row, Table
from harness.documents import formatted_document, read_documents
from harness.files import fingerprint
from harness.options import refuse_unknown, text_or_file
from harness.planning import build_task, find_tasks
from harness.tables import Conversation, clean_text, read_examples, read_pairs
from harness_plugins.training.rows import Completion, Document, Example, Pair

log = logging.getLogger(__name__)

T = TypeVar("T")
Prompted = TypeVar("Prompted", Example, Pair)

_LABEL_HEADERS = {"label": ["kto_tag"]}


@dataclass(frozen=True)
class PromptOptions:
    """How rows become prompts, as with the options of the same names in `harness eval`.

    Args:
        columns: Which column serves which role, such as prompt=Q,completion=A.
        template: A Jinja template over a row's cells, which makes its prompt.
        system: A system prompt for every row, or a file that holds one.
        instruction: Text that stands before every prompt.
        chat: Use the model's chat template, where it has one.
        task: Read the tables as this task does, and learn its prompts and expected answers.
    """

    columns: Mapping[str, str] | None = None
    encoding: str | None = None
    template: str | None = None
    system: str = ""
    instruction: str = ""
    chat: bool = True
    task: str | None = None
    task_options: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "task_options", self.task_options or None)
        object.__setattr__(self, "system", text_or_file(self.system, self.encoding))
        if self.task_options and not self.task:
            raise InputError("-T sets options of --task, and no task is named. Name one, or leave -T out.")


_DEFAULT_OPTIONS = PromptOptions()


@dataclass(frozen=True)
class Data:
    """One or more tables, or rows made in Python. Nothing is read until it is asked for."""

    parts: Sequence[Table | Example | Pair | Document]
    prompt_options: PromptOptions

    @classmethod
    def of(cls, given: Any, options: PromptOptions = _DEFAULT_OPTIONS) -> Self:
        # What the trainers call the prompt, the table reader knows as the question.
        names = {"question" if name == "prompt" else name: to for name, to in (options.columns or {}).items()}
        reading: dict[str, Any] = {
            "split": "train",
            "encoding": options.encoding,
            "mapping_flag": "--columns ",
        }
        several = isinstance(given, list | tuple) and not any(isinstance(each, Mapping) for each in given)
        parts = [
            each
            if isinstance(each, Table | Example | Pair | Document)
            else Table(each, names, options.template, **reading)
            for each in (given if several else [given])
        ]
        if not parts:
            raise InputError("The data is empty. Name a table, or give a list of rows.")
        return cls(parts, options)

    @property
    def sources(self) -> list[str]:
        names = (str(each.source) if isinstance(each, Table) else "Python" for each in self.parts)
        return list(dict.fromkeys(names))

    def column_roles(self) -> list[str]:
        """For each table that has been read, one line on which column served which role."""
        return [roles for each in self.parts if isinstance(each, Table) and (roles := each.column_roles())]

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
        options = self.prompt_options
        if options.task or options.template or options.instruction or options.system:
            raise InputError(
                "Documents have no prompts. Leave out --task, --template, --system and --instruction."
            )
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
        has_label = labels or (labels is None and table.column("label", _LABEL_HEADERS["label"]))
        conversations = read_examples(table, *["label"] * bool(has_label), synonyms=_LABEL_HEADERS)
        labelled = has_label and (labels or any(_is_marked_false(each.row) for each in conversations))
        examples = []
        for conversation in conversations:
            try:
                good = conversation.row.flag("label") if labelled else True
            except InputError as error:
                advice = "" if labels else " If the label means something else, add --columns label=."
                raise InputError(f"{error}{advice}") from None
            examples.append(self._example(conversation, good))
        return examples

    def _example(self, conversation: Conversation, good: bool) -> Example:
        turns = [
            Example(self._prompt(prompt), _completion(reply)) for prompt, reply in conversation.replies()
        ]
        if not turns:
            raise InputError(f"{conversation.row.where} has only turns with a weight of 0. Delete the row.")
        return replace(turns[-1], good=good, earlier=tuple(turns[:-1]))

    def _prompt(self, prompt: Prompt) -> Prompt:
        options = self.prompt_options
        system = options.system or prompt.system
        return replace(prompt, system=system, instruction=options.instruction, chat=options.chat)

    def _task_examples(self, table: Table, name: str) -> list[Example]:
        """The prompts that a task would ask about these rows, with the answers that it would expect."""
        options = self.prompt_options
        given: dict[str, Any] = {"data": table, "shots": 0, **(options.task_options or {})}
        given |= {name: text for name in ("system", "instruction") if (text := getattr(options, name))}
        given |= {} if options.chat else {"chat": False}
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
        conversations = read_pairs(table)
        for each in conversations:
            assert each.reply and each.rejected
            yield Pair(self._prompt(each.prompt), _completion(each.reply), _completion(each.rejected))


def example_of(item: Item, table: Table) -> Example:
    """What a task asks, with the answer that it expects."""
    answer = item.shot_answer or next(iter(item.expected), "")
    if item.turns:
        raise InputError(f"Item {item.id} of {table.name} has earlier turns with no answers. Answer them.")
    if not (answer or item.expected_calls):
        raise InputError(f"Item {item.id} of {table.name} has no answer to learn. Give it one.")
    return Example(item.prompt, _completion(Message("assistant", answer, tool_calls=item.expected_calls)))


def _completion(reply: Message) -> Completion:
    return reply if reply.reasoning or reply.tool_calls else reply.content


def _is_marked_false(row: Row) -> bool:
    with suppress(InputError):
        return not row.flag("label")
    return False


def _documents(table: Table) -> list[Document]:
    """Those of a corpus, a file, a folder of files, or a table."""
    from harness_plugins.corpus import readers
    from harness_plugins.corpus.store import is_corpus

    if (path := table.path) and (is_corpus(path) or formatted_document(path)):
        texts = [each.text for each in readers.read_documents(path, encoding=table.encoding)]
    else:
        texts = [each.text for each in read_documents(table)]
    if not (found := [Document(text) for each in texts if (text := clean_text(each))]):
        raise InputError(f"{table.name} holds no text. Add documents to it.")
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
