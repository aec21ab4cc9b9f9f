"""Splits a model's raw text into its reasoning and its answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

__all__ = ["REASONING_FORMATS", "ReasoningFormat", "find_answer", "split_reasoning"]


@dataclass(frozen=True)
class ReasoningFormat:
    """A reply is `open`, the reasoning, `close`, `header`, the answer and `end`. Each may be absent."""

    open: str
    close: str
    header: str = ""
    end: str = ""
    reserved: bool = True
    """`close` is never ordinary text, so it counts even in a reply that does not start with `open`.
    Many chat templates write `open` themselves, and then a server's reply lacks it."""


REASONING_FORMATS = (
    ReasoningFormat("<think>", "</think>"),
    ReasoningFormat("[THINK]", "[/THINK]"),
    ReasoningFormat("<|channel>thought", "<channel|>"),
    ReasoningFormat(
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant",
        header="<|channel|>final<|message|>",
        end="<|return|>",
    ),
    # The same channels, decoded without their special tokens.
    ReasoningFormat("", "assistantfinal"),
    ReasoningFormat("<seed:think>", "</seed:think>"),
    ReasoningFormat("◁think▷", "◁/think▷"),
    ReasoningFormat("<|START_THINKING|>", "<|END_THINKING|>", "<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ReasoningFormat(
        "<|begin_of_thought|>", "<|end_of_thought|>", "<|begin_of_solution|>", "<|end_of_solution|>"
    ),
    *(
        ReasoningFormat(f"<{tag}>", f"</{tag}>", reserved=False)
        for tag in ("thinking", "thought", "reasoning")
    ),
)
_ANY_MARKER = re.compile(
    "|".join(re.escape(x) for each in REASONING_FORMATS for x in (each.open, each.close, each.header) if x)
)


def split_reasoning(
    text: str, opened: bool = False, formats: Sequence[ReasoningFormat] = REASONING_FORMATS
) -> tuple[str, str]:
    """The reasoning and the answer. `opened` says that the prompt ended inside a reasoning block.

    A block that never closes leaves no answer.
    """
    if not opened and formats is REASONING_FORMATS and not _ANY_MARKER.search(text):
        return "", text
    reasoning, start = find_answer(text, opened, formats)
    if start is None:
        return reasoning, ""
    answer = text[start:]
    for each in formats:
        if each.end and each.header in text[:start]:
            answer = answer.partition(each.end)[0]
    return reasoning, answer


def find_answer(
    text: str, opened: bool = False, formats: Sequence[ReasoningFormat] = REASONING_FORMATS
) -> tuple[str, int | None]:
    """The reasoning, and where the answer starts: 0 in a plain reply, and None if the block never closes."""
    stripped = text.lstrip()
    found = next((each for each in formats if each.open and stripped.startswith(each.open)), None)
    if found is None:
        closed = [each for each in formats if each.close in text and (opened or each.reserved)]
        found = min(closed, key=lambda each: text.index(each.close), default=None)
    if found is None:
        if opened:
            return text.strip(), None
        header = next(
            (each.header for each in formats if each.header and stripped.startswith(each.header)), ""
        )
        return "", text.index(header) + len(header)
    end = _end_of_reasoning(text, found)
    reasoning = text[:end].replace(found.open, "").replace(found.close, "\n").strip()
    if end is None:
        return reasoning, None
    rest = text[end:]
    if found.header and found.header in rest:
        rest = rest.partition(found.header)[2]
    return reasoning, len(text) - len(rest.lstrip())


def _end_of_reasoning(text: str, markers: ReasoningFormat) -> int | None:
    """Where the last of a reply's reasoning blocks ends. None if that one never closes."""
    opens_again = re.compile(rf"\s*{re.escape(markers.open)}").match
    close = text.rfind(markers.close) if markers.reserved else text.find(markers.close)
    while close >= 0:
        end = close + len(markers.close)
        if not (markers.open and opens_again(text, end)):
            return end
        close = text.find(markers.close, end + 1)
    return None
