"""What a model is asked, and what it gives back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from harness.prompts import Passage, Prompt, ToolCall
from harness.replies import split_reasoning


@dataclass(frozen=True, slots=True)
class Decoding:
    """How an answer is generated, and where it ends."""

    max_tokens: int = 256
    stop: tuple[str, ...] = ()
    first_line: bool = False
    """End with the first line that holds text."""
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    sample: int = 0
    """Which of several samples of one prompt this is."""
    default_budget: bool = False
    """`max_tokens` is the task's default and not the user's choice, so a cut reply may be continued."""
    reasoning_tokens: int = 8192
    """What a model that reasons may spend on that, on top of `max_tokens`."""

    def cut(self, text: str, *, thinking: bool = False) -> tuple[str, bool]:
        """The answer within generated text, and whether it has reached a stop.

        Reasoning is no part of the answer, stops don't apply inside it, and an unclosed block leaves
        no answer. `thinking` says that the prompt itself opened a reasoning block.
        """
        _, text = split_reasoning(text, thinking)
        ends = [end for stop in self.stop if (end := text.find(stop)) >= 0]
        if ends:
            text = text[: min(ends)]
        if self.first_line:
            start = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
            line, newline, _ = text[start:].partition("\n")
            return line.removesuffix("\r"), bool(ends or newline)
        return text, bool(ends)


@dataclass(frozen=True, slots=True)
class Generate:
    """Write an answer. The output has `text`, cut by `decoding.cut`, and `finish`."""

    kind: ClassVar[str] = "generate"
    item: str
    prompt: Prompt
    decoding: Decoding = Decoding()
    options: tuple[str, ...] = ()
    """The letters that the reply should be one of. A model that sees its first token's top
    log-probabilities may give them in `logprobs`, with the method "top_logprobs"."""


@dataclass(frozen=True, slots=True)
class Logprobs:
    """Score each continuation of the prompt. The output has `logprobs`, `lengths` and `greedy`.

    A continuation is written as it would follow plain text, with its leading space. At the start
    of a chat reply that space is dropped.
    """

    kind: ClassVar[str] = "logprobs"
    item: str
    prompt: Prompt
    continuations: tuple[str, ...]
    rolling: bool = False
    """Score one text of any length in rolling windows, from its first token; the prompt is empty."""
    optional: bool = False
    """Leave this out for a model that gives no log-probabilities."""
    fallback: Generate | None = None
    """Ask this instead of a model that gives no log-probabilities."""


@dataclass(frozen=True, slots=True)
class Embed:
    """Embed a whole text, however long. The output has `vector`."""

    kind: ClassVar[str] = "embed"
    item: str
    text: str


@dataclass(frozen=True, slots=True)
class Classify:
    """Classify a whole text, however long. The output has `labels`, a probability for each."""

    kind: ClassVar[str] = "classify"
    item: str
    text: str
    text_pair: str = ""
    """The second text of a pair, such as the hypothesis for an entailment model."""


Request = Generate | Logprobs | Embed | Classify


@dataclass(frozen=True, slots=True)
class Output:
    """A model's answer to one request. Its numbers are finite."""

    text: str = ""
    """The answer alone, with no reasoning and none of a chat template's markers."""
    finish: Literal["", "stop", "length", "refusal", "tool_calls"] = ""
    logprobs: tuple[float | None, ...] = ()
    """One for each continuation or option; None for an option outside a server's top few."""
    lengths: tuple[int, ...] = ()
    """The tokens scored for each continuation."""
    greedy: tuple[bool, ...] = ()
    """Whether greedy decoding would have written each continuation."""
    vector: tuple[float, ...] = ()
    labels: Mapping[str, float] = field(default_factory=dict)
    prompt: str = ""
    """The prompt really sent."""
    style: str = ""
    """How it was sent: "raw", "chat", or "instruction" where a chat had to ask for a continuation."""
    method: str = ""
    """Set where the same request can be answered in ways that score differently."""
    tokens_in: int | None = None
    tokens_out: int | None = None
    shots_dropped: int = 0
    passages_dropped: int = 0
    notes: tuple[str, ...] = ()
    """What the model backend had to change, such as a parameter that a server refused."""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    passages: tuple[Passage, ...] = ()
    """What the model's own application retrieved."""
    served_model: str = ""
    """The model that a server says gave this output."""
    system_fingerprint: str = ""
    """A server's name for its own configuration."""
    served_weights: str = ""
    """A fingerprint of the weights that the server had, where it says."""


@dataclass(frozen=True, slots=True)
class Failure:
    """A request or a score that could not be obtained. It is never stored or scored, and is tried again."""

    error: str


Result = Output | Failure


def total_tokens(counts: Iterable[int | None]) -> int | None:
    """A sum that is unknown if any part is."""
    found = 0
    for count in counts:
        if count is None:
            return None
        found += count
    return found


def likeliest(logprobs: Sequence[float | None]) -> list[int]:
    """The position of the highest, the first of equals as in lm-eval. Empty if none is known."""
    known = {number: logprob for number, logprob in enumerate(logprobs) if logprob is not None}
    return [max(known, key=known.__getitem__)] if known else []
