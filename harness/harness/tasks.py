"""What a task is: items, what to ask about each, and the scorers that judge the answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import dropwhile, repeat
from operator import attrgetter
from typing import Any

from harness.errors import InputError
from harness.prompts import Prompt, ToolCall
from harness.requests import Decoding, Generate, Request

UNANSWERABLE = "unanswerable"
"""The expected answer of a question that has none."""


@dataclass(frozen=True, slots=True)
class Item:
    """One question, and what counts as right. `Item("1", "Capital of Peru?", "Lima")` is enough."""

    id: str
    prompt: Prompt
    """A string stands for a prompt with that question."""
    expected: tuple[str, ...] = ()
    """The right answer, then its alternatives. A string is one answer."""
    group: str = ""
    tags: tuple[str, ...] = ()
    """Wider groups, which may overlap. Results are given by group and by tag."""
    cluster: str = ""
    """Items with the same cluster, such as those on one passage, are resampled together."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else your own scorers need, as JSON. Its "query" and "source" set those fields."""
    shot_answer: str = ""
    """The answer shown when the item serves as a few-shot example, if not the first expected one."""
    sample: int = 0
    """Which of several samples of one question this is."""
    identity: str = ""
    """What makes it the same item in another run, where its other fields don't say."""
    query: str = ""
    """What retrieval searches for, if not the question."""
    source: str = ""
    """The document that holds the answer."""
    right_sources: tuple[str, ...] | None = None
    """The retrieved documents that `source` names."""
    choices: tuple[str, ...] = ()
    right: tuple[int, ...] = ()
    """The positions of the right choices."""
    lettered: bool | None = None
    """Whether the prompt shows the choices with letters."""
    labels: tuple[str, ...] = ()
    """The classes to choose from."""
    fields: dict[str, list[str]] | None = None
    """The values to extract, by field."""
    unanswerable: bool = False
    rubric: tuple[str, ...] = ()
    """Criteria that a good answer meets."""
    expected_calls: tuple[ToolCall, ...] = ()
    turns: tuple[str, ...] = ()
    """User turns before the question. The model answers each, and its replies join the conversation."""

    def __post_init__(self) -> None:
        if isinstance(self.prompt, str):
            object.__setattr__(self, "prompt", Prompt(self.prompt))
        if not all(map(isinstance, _single_values(self), _SINGLE_TYPES)):
            name, _, wanted = next(
                each for each in _SINGLE_FIELDS if not isinstance(getattr(self, each[0]), each[1])
            )
            raise self._wrong_type(name, getattr(self, name), wanted)
        for name in _TEXT_LISTS:
            if (value := getattr(self, name)) != ():
                texts = (value,) if isinstance(value, str) else value
                if not isinstance(texts, (list, tuple)) or not all(map(isinstance, texts, repeat(str))):
                    raise self._wrong_type(name, value, "a string or a list of strings")
                object.__setattr__(self, name, tuple(texts))
        for name in ("query", "source") if self.data else ():
            if self.data.get(name) and not getattr(self, name):
                object.__setattr__(self, name, str(self.data[name]))

    def _wrong_type(self, name: str, value: Any, wanted: str) -> InputError:
        return InputError(f"The {name} of item {self.id!r:.80} is {value!r:.80}. Give {wanted}.")


_SINGLE_FIELDS: tuple[tuple[str, Any, str], ...] = (
    *((name, str, "a string") for name in ("id", "group", "cluster", "shot_answer")),
    ("prompt", Prompt, "a string or a harness.Prompt"),
    ("unanswerable", bool, "True or False"),
    ("right", (tuple, list), "a tuple of positions"),
    ("fields", (dict, type(None)), "a dict"),
    ("expected_calls", (tuple, list), "a tuple of harness.ToolCall"),
    ("data", (dict, Mapping), "a dict"),
)
_TEXT_LISTS = ("expected", "tags", "choices", "labels", "rubric", "turns")
_SINGLE_TYPES = [kind for _, kind, _ in _SINGLE_FIELDS]
_single_values = attrgetter(*(name for name, _, _ in _SINGLE_FIELDS))
# The fields after `identity` count towards it where they are set.
_UNSET = {each.name: each.default for each in dropwhile(lambda each: each.name != "query", fields(Item))}
_optional_values, _UNSET_VALUES = attrgetter(*_UNSET), tuple(_UNSET.values())


def identity_of(item: Item) -> tuple[Any, ...]:
    """Equal for one item in two runs, whatever the system prompt, instruction, examples and passages."""
    if item.identity:
        return item.id, item.identity
    prompt = item.prompt
    facts = {}
    if _optional_values(item) != _UNSET_VALUES:
        facts = {name: value for name, unset in _UNSET.items() if (value := getattr(item, name)) != unset}
    if prompt.history or prompt.tool_turns:
        facts["conversation"] = prompt.history, prompt.tool_turns
    facts.update(item.data)
    return item.id, prompt.question, prompt.answer_start, item.expected, item.group, item.cluster, facts


def generate_answer(item: Item, decoding: Decoding) -> dict[str, Request]:
    """What most tasks ask: one generated answer."""
    return {"answer": Generate(item.id, item.prompt, decoding)}


@dataclass(frozen=True)
class Task:
    """What a task's factory returns. Limits, shots and decoding options are applied to it afterwards."""

    items: Sequence[Item]
    scorers: Sequence[str | Callable[..., Any]] = ("match",)
    """Names of scorers, or functions from an `Answer` to a number."""
    scorer_options: Mapping[str, Any] = field(default_factory=dict)
    """Each goes to the scorers that take an option of that name."""
    primary: str = ""
    """The metric that gives the verdict; by default the first scorer's first."""
    decoding: Decoding = field(default_factory=Decoding)
    requests: Callable[[Item, Decoding], Mapping[str, Request]] = generate_answer
    """An item's requests by name. The first one's prompt and output are shown as the item's."""
    shots: int = 0
    examples: Sequence[Item] = ()
    """Where shots come from, in order. With none they are taken from the last items."""
    examples_by_group: bool = False
    """Give each item only examples of its own group."""

    def __post_init__(self) -> None:
        if isinstance(self.scorers, str) or callable(self.scorers):
            object.__setattr__(self, "scorers", [self.scorers])
        if isinstance(self.items, Iterator):
            object.__setattr__(self, "items", list(self.items))
        if not isinstance(self.items, Sequence) or not all(isinstance(each, Item) for each in self.items):
            raise InputError(
                "A Task takes a list of harness.Item. For dicts or a DataFrame, "
                'call harness.evaluate("short_qa", model, data=rows).'
            )


@dataclass(frozen=True)
class Preset:
    base: Any
    """A task's name or factory."""
    description: str
    options: Mapping[str, Any]
    with_own_data: Mapping[str, Any] = field(default_factory=dict)
    """Options that hold only while the user gives no other data."""


def preset(base: Any, description: str, **options: Any) -> Preset:
    """A task to register: `base` with these `-T` options as defaults.

    Its `shots_data` and `columns` go with its `data`, so they are left out when a user gives other data.
    """
    tied: dict[str, Any] = {name: options.pop(name) for name in ("shots_data", "columns") if name in options}
    return Preset(base, description, options, tied)


def describe(target: Any) -> str:
    """The description of a preset, or the first paragraph of a factory's docstring."""
    text = target.description if isinstance(target, Preset) else target.__doc__ or ""
    return " ".join(text.strip().split("\n\n")[0].split())
