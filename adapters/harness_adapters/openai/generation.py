"""Generates a reply by chat or by completion, and reads a choice from its top log-probabilities."""

import asyncio
import json
import math
import re
import zlib
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from harness import Decoding, Generate, InputError, Output, Prompt, ToolCall
from harness.replies import split_reasoning
from harness_adapters.openai.connection import Post, ServerState
from harness_adapters.openai.cost import estimate_input, estimate_tokens
from harness_adapters.openai.errors import Cause, RequestError
from harness_adapters.openai.messages import after_start, chat_messages
from harness_adapters.openai.parameters import Body
from harness_adapters.openai.responses import ApiResponse, CompletionChoice, CompletionUsage, TokenLogprob
from harness_adapters.openai.truncation import fit_to_context

_FINISH_OF_ERROR = {Cause.FILTERED: "content_filter", Cause.OUT_OF_TOKENS: "length"}
_LOGPROBS_PROBE = Generate("", Prompt("Reply with the letter A."), Decoding(max_tokens=4), options=("A",))
_REASONING_PROBE = Generate("", Prompt("Say hi."), Decoding(max_tokens=1024))
_TEMPLATE_PROBE = {"prompt": "Hi", "max_tokens": 1}
_TEMPLATE_PROBE_TOKENS = 3
_MIN_REASONING_TOKENS = 256
_NOT_COMPUTED = -9999.0
"""What the API gives in place of a log-probability that it did not compute."""
_LONE_WORD = re.compile(r"\W*(\w+)\b(?![ \t'’]+\w)")
"""Matches "B" and "(B) Rome", but not "I think" or "A guess"."""


@dataclass
class Generator:
    server: ServerState
    chat: bool
    method: Literal["", "top_logprobs", "reply"]
    """How choices are read. If none is given, the first reply to a choice decides for all."""
    _sends_stops: bool = True
    _needs_reasoning_tokens: bool = False
    """A reply has run out of tokens through reasoning, so later requests leave room for it."""
    _opens_reasoning: bool | None = None
    """Whether the server's chat template opens a reasoning block that the server leaves in the text."""
    _is_raw: bool = False
    probe_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def answer(self, post: Post, request: Generate) -> Output:
        return await fit_to_context(request.prompt, partial(self._answer, post, request))

    def preview(self, request: Generate) -> Output:
        body = self._body(request)
        if not self.chat:
            return Output(prompt=body["prompt"], style="raw", tokens_in=estimate_input(body))
        turns = [f"{message['role']}: {_shown(message)}" for message in body["messages"]]
        return Output(
            prompt="\n\n".join(turns) if len(turns) > 1 else body["messages"][0]["content"],
            style="instruction" if request.prompt.answer_start else "chat",
            tokens_in=estimate_input(body),
        )

    async def _answer(self, post: Post, request: Generate, prompt: Prompt) -> Output:
        request = replace(request, prompt=prompt)
        body = self._body(request)
        room = request.decoding.reasoning_tokens if self._needs_reasoning_tokens else 0
        response = await self._complete_with_room(post, body, room)
        await self._refuse_templated_completions(post, response)
        choice, redact = response.choice, self.server.endpoint.redact_output
        reasoning, text = await self._split(post, choice)
        reasoned = bool(reasoning or response.counts_reasoning or (self.chat and not choice.content))
        if choice.out_of_tokens and reasoned and request.decoding.reasoning_tokens and not room:
            self._needs_reasoning_tokens = True
            return await self._answer(post, request, prompt)
        if "stop" in body and choice.finish_reason == "stop" and (choice.content or "").strip() and not text:
            self._sends_stops = False  # The server applied one inside the reasoning.
            return await self._answer(post, request, prompt)
        if self.chat:
            text = re.sub(r"^\s*\n", "", after_start(text, prompt.answer_start))
        text, stopped = request.decoding.cut("" if choice.refused else redact(text))
        calls = () if choice.refused else tuple(map(self._redacted, choice.tool_calls))
        output = replace(
            self.preview(request),
            text=text,
            reasoning=redact(reasoning),
            tool_calls=calls,
            finish=_finish(choice, stopped),
            tokens_in=response.tokens_in,
            tokens_out=response.tokens_out,
            notes=self.server.parameters.notes(body),
        )
        return await self._with_choice(post, request, choice, output) if request.options else output

    async def _split(self, post: Post, choice: CompletionChoice) -> tuple[str, str]:
        """The reasoning and the answer, whether or not the server has separated them."""
        content = choice.content or ""
        reasoning, answer = split_reasoning(content)
        if self.chat and content.strip() and not choice.reasoning and not choice.refused:
            if not choice.out_of_tokens:
                self._opens_reasoning = self._opens_reasoning or _only_closes_reasoning(content)
            elif answer == content and await self._template_opens_reasoning(post):
                reasoning, answer = split_reasoning(content, opened=True)
        return "\n\n".join(filter(None, (choice.reasoning.strip(), reasoning))), answer

    async def _template_opens_reasoning(self, post: Post) -> bool:
        """A reply that is cut short inside such a block looks like an answer, so a whole one must tell."""
        async with self.probe_lock:
            if self._opens_reasoning is None:
                try:
                    content = (await self._complete(post, self._body(_REASONING_PROBE))).choice.content
                except RequestError as error:
                    if error.cause not in (Cause.TOO_LONG, Cause.REJECTED):
                        raise
                    content = ""
                self._opens_reasoning = self._opens_reasoning or _only_closes_reasoning(content or "")
        return self._opens_reasoning

    async def _refuse_templated_completions(self, post: Post, response: ApiResponse) -> None:
        if self.chat or self._is_raw or response.software != "ollama":
            return
        if ((await self._complete(post, _TEMPLATE_PROBE)).tokens_in or 0) > _TEMPLATE_PROBE_TOKENS:
            raise InputError(
                f'Ollama puts the chat template of "{self.server.name}" around completions that come '
                "through a proxy. Connect to it directly, use -M api=chat, or create the model from a "
                "Modelfile with TEMPLATE {{ .Prompt }}."
            )
        self._is_raw = True

    async def _with_choice(
        self, post: Post, request: Generate, choice: CompletionChoice, output: Output
    ) -> Output:
        positions = _positions(choice)
        if not self.method:
            # A reply with no text says nothing about what the server can give.
            sample = choice
            if not (positions or choice.content):
                sample = (await self._complete(post, self._body(_LOGPROBS_PROBE))).choice
            self.method = self.method or ("top_logprobs" if _positions(sample) else "reply")
        if self.method == "reply":
            return replace(output, method="reply")
        if output.text and not positions:
            if "logprobs" in self.server.parameters.refused:
                raise InputError("The server refuses to give log-probabilities. Use -M method=reply.")
            raise RequestError(Cause.REJECTED, "The reply has no log-probabilities. Try -M method=reply.")
        first = None
        # Only where the reply is an option do its first token's alternatives rank the options.
        if (word := _LONE_WORD.match(output.text)) and word[1] in map(str.strip, request.options):
            start = request.prompt.answer_start if self.chat else ""
            first = _first_of_answer(positions, choice.reasoning, start)
        logprobs = tuple(_logprob(first, option) if first else None for option in request.options)
        return replace(output, method="top_logprobs", logprobs=logprobs)

    async def _complete_with_room(self, post: Post, body: Body, room: int) -> ApiResponse:
        """With `room` more tokens for reasoning, or as many of them as the server allows."""
        while True:
            try:
                return await self._complete(post, body | {"max_tokens": body["max_tokens"] + room})
            except RequestError as error:
                too_many = error.cause is Cause.TOO_LONG or re.search(r"max_\w*tokens", error.message)
                if not too_many or room <= _MIN_REASONING_TOKENS:
                    raise
                room //= 2

    async def _complete(self, post: Post, body: Body) -> ApiResponse:
        try:
            return await post("chat/completions" if self.chat else "completions", body)
        except RequestError as error:
            if error.cause not in _FINISH_OF_ERROR:
                raise
            usage = CompletionUsage(0, 0) if error.cause is Cause.FILTERED else None
            return ApiResponse([CompletionChoice(finish_reason=_FINISH_OF_ERROR[error.cause])], usage=usage)

    def _body(self, request: Generate) -> Body:
        prompt, decoding = request.prompt, request.decoding
        body: Body = {"max_tokens": decoding.max_tokens, "temperature": decoding.temperature}
        if decoding.temperature:
            sample = ascii((decoding.seed, decoding.sample, prompt.as_text()))
            body["seed"] = zlib.crc32(sample.encode()) >> 1
            if decoding.top_p < 1:
                body["top_p"] = decoding.top_p
        if request.options and self.method != "reply":
            body |= {"logprobs": True, "top_logprobs": 20} if self.chat else {"logprobs": 5}
        if self.chat:
            # No stop is sent: a chat ends by itself, and a server would apply it to hidden reasoning too.
            body["messages"] = chat_messages(prompt)
            body["max_tokens"] += 2 * estimate_tokens(prompt.answer_start)  # Room to repeat the start.
            if prompt.tools:
                body["tools"] = list(prompt.tools)
        else:
            body["prompt"] = prompt.as_text()
            if decoding.stop and self._sends_stops:
                body["stop"] = list(decoding.stop[:4])
        return body

    def _redacted(self, call: ToolCall) -> ToolCall:
        text = json.dumps(call.arguments, ensure_ascii=False)
        redacted = self.server.endpoint.redact_output(text)
        return call if redacted == text else replace(call, arguments=redacted)


def _finish(choice: CompletionChoice, stopped: bool) -> Literal["stop", "length", "refusal", "tool_calls"]:
    if choice.refused:
        return "refusal"
    if choice.out_of_tokens and not stopped:
        return "length"
    return "tool_calls" if choice.message.tool_calls else "stop"


def _shown(message: Body) -> str:
    calls = (
        f"{call['function']['name']}({call['function']['arguments']})"
        for call in message.get("tool_calls", ())
    )
    return "\n".join(filter(None, (message["content"], *calls)))


def _only_closes_reasoning(text: str) -> bool:
    """Whether the text has reasoning at its very start, with no marker to open it."""
    reasoning, answer = split_reasoning(text)
    return answer != text and bool(reasoning) and text.lstrip().startswith(reasoning)


def _positions(choice: CompletionChoice) -> list[TokenLogprob]:
    """The reply's tokens, if the server really gives alternatives for them."""
    positions = choice.logprobs.positions() if choice.logprobs else []
    return positions if any(len(each.top_logprobs or ()) > 1 for each in positions) else []


def _first_of_answer(positions: list[TokenLogprob], reasoning: str, start: str) -> TokenLogprob | None:
    """The first token with a letter or digit, after any reasoning and any repeat of the answer's start."""
    whole = "".join(each.token for each in positions)
    _, answer = split_reasoning(whole)
    if reasoning.strip() and answer == whole:
        answer = whole.split(reasoning.strip(), 1)[-1]
    skipped = whole.rfind(after_start(answer, start))
    for each in positions:
        if any(map(str.isalnum, each.token[max(skipped, 0) :])):
            return each
        skipped -= len(each.token)
    return None


def _logprob(position: TokenLogprob, option: str) -> float | None:
    """The log-probability of an option in all its spellings, such as "B", " B" and "(B"."""
    found = [
        each.logprob
        for each in position.top_logprobs or ()
        if each.logprob is not None and each.logprob > _NOT_COMPUTED
        if each.token.strip(" \n\t*().:") == option.strip()
    ]
    return max(found) + math.log(sum(math.exp(each - max(found)) for each in found)) if found else None
