"""The files of a run. A field may be added, with a default; any other change needs a new format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from harness.metrics import Estimate, Metric
from harness.models import Contestant
from harness.prompts import Message, Passage, ToolCall
from harness.requests import Output
from harness.scoring import Report
from harness.tasks import Item

FORMAT = 2
TOTALS_ONLY = "imported"
"""The method of a run that was made elsewhere, and came with no items."""


@dataclass(frozen=True)
class ScorerRecord:
    name: str
    options: Mapping[str, Any]
    fingerprint: str
    """Equal for two runs when this scorer's scores can be compared."""
    metrics: Sequence[str] = ()
    origin: str = ""


@dataclass(frozen=True)
class TaskRecord:
    name: str
    n: int
    fingerprint: str
    """Equal for two runs when their items and references are."""
    scorers: Sequence[ScorerRecord]
    primary: str
    description: str = ""
    data: str = ""
    """The name of the user's data; empty for the task's own."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The options that the user gave."""
    shots: int = 0
    origin: str = ""
    """The distribution and version that it comes from."""
    max_tokens_chosen: bool = False
    """The user or a task file set `max_tokens`, so a reply that it cuts is scored as it stands."""
    spec: str = ""
    """What `--task` named."""
    working_folder: str = ""
    """Where the relative paths in `spec` and `options` start, from the runs folder."""
    output_columns: Sequence[str] = ()
    """The columns of its data that held the saved answers."""


@dataclass(frozen=True)
class Manifest:
    """manifest.json: what the run is."""

    id: str
    created: str
    task: TaskRecord
    model: Contestant
    baseline: str = ""
    """The id of the run that `eval` compared this one with."""
    margin: str | float | None = None
    """The `--margin` of that comparison."""
    requests: str = ""
    """A hash of the model and of what it was asked."""
    format: int = FORMAT


@dataclass(frozen=True, slots=True)
class Input:
    """A line of inputs.jsonl: an item, without its shots, and the keys of its requests by name."""

    item: Item
    keys: Mapping[str, str]
    kinds: Mapping[str, str]
    replies: tuple[Message, ...] = ()
    """The item's `turns`, each followed by the model's reply."""


def turn_name(position: int) -> str:
    """The name in `Input.keys` of the request for one of the item's `turns`."""
    return f"turn {position + 1}"


@dataclass(frozen=True, slots=True)
class StoredOutput:
    """A line of outputs.jsonl."""

    key: str
    output: Output
    seconds: float = 0.0
    """The model's time since the output before it."""
    epoch: int = 0
    """When `--fresh` was last given for the model, in microseconds since 1970; 0 for never."""


@dataclass(frozen=True, slots=True)
class ScoredItem:
    """A line of items.jsonl. One that failed has an `error` and no scores."""

    id: str
    prompt: str
    output: str | None
    expected: Sequence[str]
    scores: Mapping[str, float]
    reason: str = ""
    error: str | None = None
    question: str = ""
    answer_start: str = ""
    group: str = ""
    tags: Sequence[str] = ()
    cluster: str = ""
    no_answer: bool = False
    finish: str = ""
    """Also "length" where the reply to an earlier turn was cut."""
    logprobs: Sequence[float | None] = ()
    stats: Mapping[str, Sequence[float]] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    passages: Sequence[Passage] = ()
    """Those really sent."""
    tokens_in: int | None = None
    tokens_out: int | None = None
    shots_dropped: int = 0
    corrected: bool = False
    """A person overruled the verdict."""
    reasoning: str = ""
    tool_calls: Sequence[ToolCall] = ()
    system: str = ""
    history: Sequence[Message] = ()
    """The turns before the question, with the model's own replies where it gave them."""
    tool_turns: Sequence[Message] = ()
    expected_calls: Sequence[ToolCall] = ()


@dataclass(frozen=True)
class Seconds:
    load: float = 0.0
    model: float = 0.0
    """The time that the latest command spent answering requests, without loading."""
    model_total: float = 0.0
    """The same with the time that reused outputs once took."""


@dataclass(frozen=True)
class Stopping:
    """How a run made with --until-verdict sampled its items. Its intervals and tests allow for this."""

    total: int
    """The items in the whole task."""
    comparisons: int
    """The models that were tested against the baseline at once."""
    largest_cluster: int
    largest_share: float
    """The largest share of one cluster in a mean over groups."""
    group_sizes: Mapping[str, int]


@dataclass(frozen=True)
class Summary:
    """summary.json, written last. A run that has none was cut short."""

    n: int
    failed: int
    primary: str
    metrics: Mapping[str, Estimate]
    """The primary one first."""
    definitions: Sequence[Metric]
    groups: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)
    """By group and by tag."""
    reports: Sequence[Report] = ()
    method: str = ""
    """How answers were obtained: "reply", "likelihood", "top_logprobs", or several joined by "+"."""
    style: str = ""
    """How prompts were sent: "raw", "chat" or "instruction"."""
    no_answer: int = 0
    cut_short: int = 0
    """Answers that reached the limit on their length."""
    shots_dropped: int = 0
    passages_dropped: int = 0
    corrected: int = 0
    reused: int = 0
    """Outputs that the latest command found stored."""
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    """None where a price or a count of tokens is unknown."""
    seconds: Seconds = Seconds()
    notes: Sequence[str] = ()
    served_model: str = ""
    """The model that the server says answered."""
    system_fingerprints: Sequence[str] = ()
    stopping: Stopping | None = None
    format: int = FORMAT


@dataclass(frozen=True)
class Correction:
    """A line of corrections.jsonl: a person's verdict on one output. The latest one stands."""

    item: str
    output: str
    correct: bool | None
    """None takes an earlier correction back."""
    by: str = ""
    note: str = ""
    subject: str = ""
    """A hash of the item, by which other runs know it for one of theirs."""
    created: str = ""
    metrics: tuple[str, ...] = ()
    """What it sets beside accuracy and correctness."""
    format: int = FORMAT


def now() -> str:
    """A record's `created`, which sorts as text."""
    return datetime.now(UTC).isoformat(timespec="microseconds")
