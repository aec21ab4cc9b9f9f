"""Generating one reply: where it stops, how long it may reason, and its reasoning, answer and tool calls."""

from bisect import bisect_left
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from harness import Decoding, Output, Prompt
from harness.files import fingerprint
from harness.replies import find_answer, split_reasoning
from harness_adapters.jobs import GenerateJob, Job, Tokens
from harness_adapters.local.tokenizer import PromptTokenizer
from harness_adapters.local.tool_calls import parse_tool_calls

T = TypeVar("T")
Steps = Generator[Sequence[Job], Sequence[Any], T]
"""Work that takes turns with an engine: it yields jobs, is sent their results, and returns its own."""

# An engine reserves KV cache for a job's whole budget, so reasoning gets this much first, then doubles.
_FIRST_REASONING_BUDGET = 256
# No marker has more tokens than this.
_MARKER_TOKENS = 48


class Generation:
    """The reply to one prompt, whose text is `rendered` and whose tokens are `prompt_tokens`."""

    def __init__(
        self,
        tokenizer: PromptTokenizer,
        prompt: Prompt,
        rendered: str,
        prompt_tokens: Tokens,
        decoding: Decoding,
    ) -> None:
        self._tokenizer, self._prompt_tokens, self._rendered = tokenizer, prompt_tokens, rendered
        self._formats = tokenizer.reasoning_formats
        self._tools = prompt.tools
        self.opened = any(each.open and rendered.rstrip().endswith(each.open) for each in self._formats)
        """Whether the prompt ends inside a reasoning block."""
        template = tokenizer.template if prompt.chat else None
        # A model whose end tokens lack its template's would go on to write the next turn.
        self._end_of_turn = template.end_of_turn if template else ""
        stops = (*decoding.stop, self._end_of_turn) if self._end_of_turn else decoding.stop
        self._decoding = replace(decoding, stop=stops)
        self._stop_tokens = tokenizer.stop_tokens(stops)
        last = "".join(stop[-1:] for stop in stops) + "\n" * decoding.first_line
        # Outside ASCII, a stop's last character may take several tokens.
        self._stop_characters = frozenset(last if last.isascii() else last + "\ufffd")
        self._reasoned = 0

    def reply(self, sent: Output) -> Steps[Output]:
        """Generate the whole reply. The answer gets `max_tokens`, however long the reasoning before it."""
        max_tokens = self._decoding.max_tokens
        tokens: list[int] = []
        limit = max_tokens
        while len(tokens) < limit:
            (result,) = yield [self.job(tokens, limit, self._stopped)]
            tokens += result.tokens
            if self._stopped(tokens) or not (self.opened or self.text(tokens).strip()):
                break
            start = self._answer_index(tokens)
            limit = self._limit(self._more(tokens) if start is None else start + max_tokens)
        if len(tokens) > max_tokens:
            start = 0 if self._is_plain(tokens) else self._answer_index(tokens)
            if start is not None:
                del tokens[start + max_tokens :]
        return self._output(sent, tokens)

    def reason(self, tokens: Sequence[int]) -> Steps[list[int]]:
        """Go on from `tokens` until the answer starts, the model stops, or the budget is spent."""
        tokens = list(tokens)
        while not (tokens and self.reached_answer(tokens)):
            if (limit := self._limit(self._more(tokens))) <= len(tokens):
                break
            (result,) = yield [self.job(tokens, limit, self.reached_answer)]
            tokens += result.tokens
        return tokens

    def job(self, tokens: Sequence[int], limit: int, stopped: Callable[[Sequence[int]], bool]) -> GenerateJob:
        """The job that extends the reply's `tokens` to at most `limit` in all."""
        decoding, earlier = self._decoding, list(tokens)
        seed = int(fingerprint((decoding.seed, decoding.sample, self._rendered))[:15], 16) + len(earlier)
        return GenerateJob(
            np.append(self._prompt_tokens, earlier).astype(np.int32) if earlier else self._prompt_tokens,
            limit - len(earlier),
            (lambda new: stopped([*earlier, *new])) if earlier else stopped,
            decoding.temperature,
            decoding.top_p,
            seed,
        )

    def text(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode_after(self._prompt_tokens, tokens, keep_special=bool(self._tools))

    def find_answer(self, text: str) -> tuple[str, int | None]:
        return find_answer(text, self.opened, self._formats)

    def reached_answer(self, tokens: Sequence[int]) -> bool:
        if tokens[-1] in self._stop_tokens:
            return True
        return not self._still_reasoning(tokens) and self._has_answer(tokens)

    def _stopped(self, tokens: Sequence[int]) -> bool:
        """Called after every token, so it decodes only after one that can complete a stop."""
        if tokens[-1] in self._stop_tokens:
            return True
        if self._stop_characters.isdisjoint(self._tokenizer.piece(tokens[-1])) or self._still_reasoning(
            tokens
        ):
            return False
        answer = split_reasoning(self.text(tokens), self.opened, self._formats)[1]
        # A tool call may follow any stop, or hold one.
        if self._tools:
            return bool(self._end_of_turn) and self._end_of_turn in answer
        return self._decoding.cut(answer)[1]

    def _still_reasoning(self, tokens: Sequence[int]) -> bool:
        """Decodes only what is new since the block was last seen open, so long reasoning stays cheap."""
        if 0 < self._reasoned <= len(tokens):
            new = self._tokenizer.decode(tokens[max(0, self._reasoned - _MARKER_TOKENS) :])
            reasoning = not any(each.close in new for each in self._formats)
        else:
            reasoning = self.find_answer(self.text(tokens))[1] is None
        self._reasoned = len(tokens) if reasoning else 0
        return reasoning

    def _has_answer(self, tokens: Sequence[int]) -> bool:
        """Whether there is text after any reasoning, other than what may be the start of a marker."""
        text = self.text(tokens)
        start = self.find_answer(text)[1]
        if start is None:
            return False
        answer = text[start:].lstrip()
        if not answer:
            return not start and len(tokens) > 2
        markers = (marker for each in self._formats for marker in (each.open, each.header))
        return not any(marker.startswith(answer) for marker in markers)

    def _answer_index(self, tokens: Sequence[int]) -> int | None:
        """How many tokens come before the answer. None if it has not started."""
        if not self._has_answer(tokens):
            return None
        if self._is_plain(tokens):
            return 0
        return bisect_left(range(len(tokens)), True, key=lambda n: self._has_answer(tokens[: n + 1]))

    def _is_plain(self, tokens: Sequence[int]) -> bool:
        """Whether the reply has no reasoning or marker before its answer."""
        return self.find_answer(self.text(tokens))[1] == 0

    def _more(self, tokens: Sequence[int]) -> int:
        """How many tokens a reply may grow to while its answer has not started."""
        if self._is_plain(tokens):
            return _MARKER_TOKENS
        return max(_FIRST_REASONING_BUDGET, 2 * len(tokens))

    def _limit(self, wanted: int) -> int:
        budget = self._decoding.max_tokens + self._decoding.reasoning_tokens
        return min(wanted, budget, self._tokenizer.context_length - len(self._prompt_tokens))

    def _output(self, sent: Output, tokens: Sequence[int]) -> Output:
        reasoning, answer = split_reasoning(self.text(tokens), self.opened, self._formats)
        output = replace(sent, tokens_out=len(tokens))
        markers = self._tokenizer.reasoning_markers
        if self._tools:
            turn = answer.partition(self._end_of_turn)[0] if self._end_of_turn else answer
            answer, calls = parse_tool_calls(self._tokenizer.hf_tokenizer, turn, self._tools)
            output, markers = replace(output, tool_calls=calls), list(self._tokenizer.special_tokens)
        answer, cut = self._decoding.cut(answer)
        for marker in markers:
            reasoning, answer = reasoning.replace(marker, ""), answer.replace(marker, "")
        output = replace(output, text=answer, reasoning=reasoning)
        if not (self._stopped(tokens) or (cut and not output.tool_calls)):
            return replace(output, finish="length")
        return replace(output, finish="tool_calls" if output.tool_calls else "stop")
