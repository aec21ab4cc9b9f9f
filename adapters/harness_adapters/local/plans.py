"""A request as jobs in tokens, and the jobs' results as its output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from harness.files import fingerprint
from harness.prompts import Prompt, fit
from harness.requests import Decoding, Generate, Logprobs, Output
from harness_adapters.engine.jobs import Job, Score, Scored, Tokens, Write, Written
from harness_adapters.local.codec import Codec

# Enough tokens to hold the bytes of one character, and the space before it.
_TAIL = 6


@dataclass(frozen=True, slots=True)
class Plan:
    sent: Output
    """What is known before any computing: the prompt and its size."""
    jobs: Sequence[Job]
    finish: Callable[[Output, Sequence[Any]], Output]
    """Completes `sent` with the jobs' results."""


def plan(request: Generate | Logprobs, codec: Codec) -> Plan:
    """Raises TooLongError for a prompt that can't be made to fit."""
    if isinstance(request, Generate):
        return _writing(request, codec)
    return _rolling(request, codec) if request.rolling else _choosing(request, codec)


def _sent(asked: Prompt, fitted: Prompt, codec: Codec, tokens: int) -> Output:
    return Output(
        prompt=codec.render(fitted),
        style="chat" if codec.is_chat(fitted) else "raw",
        tokens_in=tokens,
        shots_dropped=len(asked.shots) - len(fitted.shots),
        passages_dropped=len(asked.passages) - len(fitted.passages),
    )


def _writing(request: Generate, codec: Codec) -> Plan:
    decoding = request.decoding
    fitted, tokens = fit(
        request.prompt, lambda each: codec.encode(codec.render(each)), codec.window, decoding.max_tokens
    )
    sent = _sent(request.prompt, fitted, codec, len(tokens))
    answer = _Answer(
        codec, tokens, decoding, codec.ends_for(decoding.stop), sent.prompt.rstrip().endswith("<think>")
    )
    seed = int(fingerprint((decoding.seed, decoding.sample, sent.prompt))[:15], 16)
    job = Write(tokens, decoding.max_tokens, answer.stopped, decoding.temperature, decoding.top_p, seed)
    return Plan(sent, [job], answer.finish)


@dataclass(frozen=True, slots=True)
class _Answer:
    """Where generated tokens stop, and what they say."""

    codec: Codec
    prompt: Tokens
    decoding: Decoding
    ends: frozenset[int]
    thinking: bool

    def stopped(self, written: Sequence[int]) -> bool:
        if written[-1] in self.ends:
            return True
        # Decoding everything at every step would take quadratic time, so look at the end first.
        marks = [stop[-1:] for stop in self.decoding.stop] + ["\n"] * self.decoding.first_line
        if not marks:
            return False
        tail = self.codec.decode(self.prompt, written[-_TAIL:])
        return any(mark in tail for mark in marks) and self._cut(written)[1]

    def finish(self, sent: Output, results: Sequence[Written]) -> Output:
        written = results[0].tokens
        text, stopped = self._cut(written)
        ended = stopped or not self.ends.isdisjoint(written[-1:])
        return replace(sent, text=text, finish="stop" if ended else "length", tokens_out=len(written))

    def _cut(self, written: Sequence[int]) -> tuple[str, bool]:
        return self.decoding.cut(self.codec.decode(self.prompt, written), thinking=self.thinking)


@dataclass(frozen=True, slots=True)
class _Choices:
    wholes: list[Tokens]
    start: int

    def __len__(self) -> int:
        """The last token is only predicted, so it takes no place in the window."""
        return max(map(len, self.wholes)) - 1


def _choosing(request: Logprobs, codec: Codec) -> Plan:
    def encode(prompt: Prompt) -> _Choices:
        text = codec.render(prompt)
        if codec.is_chat(prompt) and not prompt.answer_start:
            return _Choices(*codec.encode_choices(text, [c.removeprefix(" ") for c in request.continuations]))
        # A space belongs to the token after it, on whichever side of the join it was written.
        context = text.rstrip()
        return _Choices(
            *codec.encode_choices(context, [text[len(context) :] + c for c in request.continuations])
        )

    fitted, choices = fit(request.prompt, encode, codec.window, 0)
    groups = [[Score(whole, choices.start)] for whole in choices.wholes]
    return _summing(_sent(request.prompt, fitted, codec, choices.start), groups)


def _rolling(request: Logprobs, codec: Codec) -> Plan:
    """Each token is scored once, and the last window reaches back as far as it can, as in lm-eval."""
    groups, size = [], 0
    for text in request.continuations:
        tokens = codec.encode_document(text)
        size += len(tokens)
        windows = []
        for start in range(1, len(tokens), codec.window):
            end = min(start + codec.window, len(tokens))
            first = max(0, end - codec.window - 1)
            windows.append(Score(tokens[first:end], start - first))
        groups.append(windows)
    return _summing(Output(style="raw", tokens_in=size), groups)


def _summing(sent: Output, groups: Sequence[Sequence[Score]]) -> Plan:
    """One group of scores for each continuation."""
    sent = replace(sent, lengths=tuple(sum(len(job.tokens) - job.start for job in group) for group in groups))
    return Plan(sent, [job for group in groups for job in group], partial(_sum, [len(g) for g in groups]))


def _sum(sizes: Sequence[int], sent: Output, results: Sequence[Scored]) -> Output:
    remaining = iter(results)
    groups = [[next(remaining) for _ in range(size)] for size in sizes]
    return replace(
        sent,
        logprobs=tuple(sum(each.logprob for each in group) for group in groups),
        greedy=tuple(all(each.greedy for each in group) for group in groups),
        tokens_out=0,
    )
