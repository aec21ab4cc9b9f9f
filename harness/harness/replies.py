"""Splits a model's raw text into its reasoning and its answer."""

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


def split_reasoning(
    text: str, opened: bool = False, formats: Sequence[ReasoningFormat] = REASONING_FORMATS
) -> tuple[str, str]:
    """The reasoning and the answer. `opened` says that the prompt ended inside a reasoning block.

    A block that never closes leaves no answer.
    """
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
    # A model may reason in several blocks.
    reasoning, close, rest = (text.rpartition if found.reserved else text.partition)(found.close)
    if not close or (found.open and rest.lstrip().startswith(found.open)):
        reasoning, close = text, ""
    reasoning = reasoning.replace(found.open, "").replace(found.close, "\n").strip()
    if not close:
        return reasoning, None
    if found.header and found.header in rest:
        rest = rest.partition(found.header)[2]
    return reasoning, len(text) - len(rest.lstrip())
