"""The entries of a study's file. Each is a dataclass, whose fields are its keys, types and defaults."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, TypeVar

from harness import InputError
from harness.errors import nearest, unknown
from harness.options import convert, refuse_unknown
from harness_plugins.corpus.search import SearchMethod

MOST_ENTRIES = 1000
T = TypeVar("T")
Names = str | list[str]


@dataclass(frozen=True, kw_only=True)
class TaskEntry:
    task: str
    options: Mapping[str, Any] = field(default_factory=dict)
    """In any entry, the keys that its own fields don't name. They are checked where they are used."""


@dataclass(frozen=True, kw_only=True)
class RoundsEntry:
    count: int
    size: int
    chunks: bool = False

    def __post_init__(self) -> None:
        if not (1 <= self.count <= 99 and self.size >= 1):
            raise InputError("Give a `count` of rounds from 1 to 99, and a `size` of 1 document or more.")


@dataclass(frozen=True, kw_only=True)
class RowsEntry:
    behind: str


@dataclass(frozen=True, kw_only=True)
class StageEntry:
    train: str
    model: str
    data: Any = None
    rounds: str | None = None
    model_options: dict[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class TaskRows:
    """Training rows that are worded as one of the study's tasks words its items."""

    task: str
    data: str
    limit: int | None = None
    where: dict[str, Any] = field(default_factory=dict)
    verbatim: bool = False

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise InputError(f"The option limit is {self.limit}. Give 1 or more.")


@dataclass(frozen=True, kw_only=True)
class ContestantEntry:
    model: str | None = None
    rounds: str | None = None
    model_options: dict[str, Any] = field(default_factory=dict)
    tasks: Names = field(default_factory=list)
    description: str = ""
    rag: str | None = None
    rag_passages: int | None = None
    rag_search: SearchMethod | None = None


@dataclass(frozen=True, kw_only=True)
class MeasureEntry:
    task: str
    metric: Names = ""
    group: Names = ""
    title: str = ""


@dataclass(frozen=True, kw_only=True)
class SectionEntry:
    contestants: Names = field(default_factory=list)
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class ScoresEntry(SectionEntry):
    scores: Any
    wilcoxon: bool = False


@dataclass(frozen=True, kw_only=True)
class DomainEntry(SectionEntry):
    domain: Any
    general: Any = None


@dataclass(frozen=True, kw_only=True)
class GridEntry(SectionEntry):
    grid: Any
    taught_by: Names = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class UsageEntry(SectionEntry):
    usage: Any


@dataclass(frozen=True, kw_only=True)
class JudgeEntry(SectionEntry):
    task: str
    options: Mapping[str, Any] = field(default_factory=dict)


SECTIONS: dict[str, type[SectionEntry]] = {
    "scores": ScoresEntry,
    "domain": DomainEntry,
    "grid": GridEntry,
    "usage": UsageEntry,
    "judge": JudgeEntry,
}


def parse(kind: type[T], entry: Mapping[str, Any], what: str) -> T:
    """An entry as its dataclass, with each value converted to its field's type."""
    schema = {each.name: each for each in fields(kind)}  # type: ignore[arg-type]
    takes_more = schema.pop("options", None) is not None
    for name, each in schema.items():
        if name not in entry and each.default is MISSING and each.default_factory is MISSING:
            if misspelt := nearest(name, entry.keys() - schema.keys()):
                raise unknown("key", misspelt, [name])
            raise InputError(f"The key `{name}` is missing. Add it.")
    own = {name: value for name, value in entry.items() if name in schema}
    others = {name: value for name, value in entry.items() if name not in schema}
    refuse_unknown(() if takes_more else others, schema, "key", what)
    return kind(**given_options(kind, own), **({"options": others} if takes_more else {}))


def given_options(function: Any, entry: Mapping[str, Any]) -> dict[str, Any]:
    """The values of an entry, converted to the types of a function's parameters."""
    parameters = inspect.signature(function, eval_str=True).parameters
    return {name: convert(name, value, parameters[name].annotation) for name, value in entry.items()}


def kind_of(entry: Mapping[str, Any], kinds: Collection[str]) -> str:
    """The one key that says what an entry is."""
    found = [kind for kind in kinds if kind in entry]
    if not found and (misspelt := next((key for key in entry if nearest(key, kinds)), None)):
        raise unknown("key", misspelt, kinds)
    if len(found) != 1:
        raise InputError(f"Give exactly one of these keys: {', '.join(kinds)}.")
    return found[0]


@contextmanager
def at(place: str) -> Iterator[None]:
    """Make errors say where in the file they are."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
