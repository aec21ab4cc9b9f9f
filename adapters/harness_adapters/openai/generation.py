"""Generated answers, by chat or by completion, and choices read from the likeliest first tokens."""

import math
import re
import zlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from harness import Decoding, Generate, InputError, Output, Prompt
from harness_adapters.openai.connection import Post, Service
from harness_adapters.openai.faults import Cause, RequestError
from harness_adapters.openai.parameters import Body
from harness_adapters.openai.replies import Choice, Position, Reply, Usage
from harness_adapters.openai.spending import estimate_input, estimate_tokens
from harness_adapters.openai.window import within_window
from harness_adapters.openai.wording import after_start, as_chat

_NO_TEXT = {Cause.FILTERED: "content_filter", Cause.BUDGET_SPENT: "length"}
_PROBE = Generate("", Prompt("Reply with the letter A."), Decoding(max_tokens=4), options=("A",))
_LEAST_SHARE = 0.05
"""Below this, the options' order is noise: the reply opens otherwise, as in "The answer is B"."""
_UNLIKELY = -9999.0
"""What the API gives in place of a log-probability that it did not compute."""


@dataclass
class Generator:
    service: Service
    chat: bool
    method: Literal["", "top_logprobs", "reply"]
    """How choices are read. If none is given, the first reply to a choice settles it for all."""
    _sends_stops: bool = True

    async def answer(self, post: Post, request: Generate) -> Output:
        return await within_window(request.prompt, partial(self._answer, post, request))

    def preview(self, request: Generate) -> Output:
        body = self._body(request)
        if not self.chat:
            return Output(prompt=body["prompt"], style="raw", tokens_in=estimate_input(body))
        turns = [f"{message['role']}: {message['content']}" for message in body["messages"]]
        return Output(
            prompt="\n\n".join(turns) if len(turns) > 1 else body["messages"][0]["content"],
            style="instruction" if request.prompt.answer_start else "chat",
            tokens_in=estimate_input(body),
        )

    async def _answer(self, post: Post, request: Generate, prompt: Prompt) -> Output:
        request = replace(request, prompt=prompt)
        body = self._body(request)
        reply = await self._reply(post, body)
        choice = reply.choice
        written = "" if choice.refused else self.service.address.answer(choice.written or "")
        # Without a stop to apply, `cut` only takes the reasoning off.
        text, _ = Decoding().cut(written)
        if "stop" in body and written.strip() and not text and choice.finish_reason == "stop":
            self._sends_stops = False  # The server applied one inside the reasoning.
            return await self._answer(post, request, prompt)
        if self.chat:
            text = re.sub(r"^\s*\n", "", after_start(text, prompt.answer_start))
        text, stopped = request.decoding.cut(text)
        cut_short = choice.finish_reason == "length" and not stopped
        output = replace(
            self.preview(request),
            text=text,
            finish="refusal" if choice.refused else "length" if cut_short else "stop",
            tokens_in=reply.tokens_in,
            tokens_out=reply.tokens_out,
            notes=self.service.parameters.notes(body),
        )
        return await self._with_choice(post, request, choice, output) if request.options else output

    async def _with_choice(self, post: Post, request: Generate, choice: Choice, output: Output) -> Output:
        positions = _positions(choice)
        if not self.method:
            # A reply with no text says nothing about what the server can give.
            telling = positions or choice.written
            shown = positions if telling else _positions((await self._reply(post, self._body(_PROBE))).choice)
            self.method = self.method or ("top_logprobs" if shown else "reply")
        if self.method == "reply":
            return replace(output, method="reply")
        if output.text and not positions:
            if "logprobs" in self.service.parameters.refused:
                raise InputError("The server refuses to give log-probabilities. Use -M method=reply.")
            raise RequestError(Cause.REJECTED, "The reply has no log-probabilities. Try -M method=reply.")
        start = request.prompt.answer_start if self.chat else ""
        first = _first_of_answer(positions, choice.reasoning, start) if output.text else None
        logprobs = tuple(_logprob(first, option) if first else None for option in request.options)
        if sum(math.exp(each) for each in logprobs if each is not None) < _LEAST_SHARE:
            logprobs = (None,) * len(logprobs)
        return replace(output, method="top_logprobs", logprobs=logprobs)

    async def _reply(self, post: Post, body: Body) -> Reply:
        try:
            return await post("chat/completions" if self.chat else "completions", body)
        except RequestError as error:
            if error.cause not in _NO_TEXT:
                raise
            usage = Usage(0, 0) if error.cause is Cause.FILTERED else None
            return Reply([Choice(finish_reason=_NO_TEXT[error.cause])], usage=usage)

    def _body(self, request: Generate) -> Body:
        prompt, decoding = request.prompt, request.decoding
        body: Body = {"max_tokens": decoding.max_tokens, "temperature": decoding.temperature}
        if decoding.temperature:
            seed = zlib.crc32(ascii((decoding.seed, decoding.sample, prompt.as_text())).encode()) >> 1
            body |= {"top_p": decoding.top_p, "seed": seed}
        if request.options and self.method != "reply":
            body |= {"logprobs": True, "top_logprobs": 20} if self.chat else {"logprobs": 5}
        if self.chat:
            # No stop is sent: a chat ends by itself, and a server would apply it to hidden reasoning too.
            body["messages"] = as_chat(prompt)
            body["max_tokens"] += 2 * estimate_tokens(prompt.answer_start)  # Room to repeat the start.
        else:
            body["prompt"] = prompt.as_text()
            if decoding.stop and self._sends_stops:
                body["stop"] = list(decoding.stop[:4])
        return body


def _positions(choice: Choice) -> list[Position]:
    """The reply's tokens, if the server really gives the candidates for them."""
    positions = choice.logprobs.positions() if choice.logprobs else []
    return positions if any(len(each.top_logprobs or ()) > 1 for each in positions) else []


def _first_of_answer(positions: list[Position], reasoning: str, start: str) -> Position | None:
    """The first token with a letter or digit, after any reasoning and any repeat of the answer's start."""
    whole = "".join(each.token for each in positions)
    answer, _ = Decoding().cut(whole)
    if reasoning.strip() and answer == whole:
        answer = whole.split(reasoning.strip(), 1)[-1]
    skipped = len(whole) - len(after_start(answer, start))
    for each in positions:
        if any(map(str.isalnum, each.token[max(skipped, 0) :])):
            return each
        skipped -= len(each.token)
    return None


def _logprob(position: Position, option: str) -> float | None:
    """The chance of an option in all its spellings, such as "B", " B" and "(B"."""
    found = [
        each.logprob
        for each in position.top_logprobs or ()
        if each.logprob is not None and each.logprob > _UNLIKELY
        if each.token.strip(" \n\t*().:") == option.strip()
    ]
    return max(found) + math.log(sum(math.exp(each - max(found)) for each in found)) if found else None
