"""Log-probabilities of a given text, from a completions server that supports `echo`."""

from dataclasses import dataclass, replace
from functools import partial

from harness import Logprobs, Output, Prompt, total_tokens
from harness_adapters.openai.connection import Post
from harness_adapters.openai.cost import estimate_tokens
from harness_adapters.openai.errors import Cause, RequestError
from harness_adapters.openai.truncation import fit_to_context, split_point

PROBE = Logprobs("", Prompt.raw("Once upon a time there"), (" was a king",))

_SHORTEST_TEXT = 64
_NO_BOS_NOTE = "The server adds no start token, so a text with no context was scored after a line break."


@dataclass(frozen=True)
class _EchoedPrompt:
    tokens: list[str]
    logprobs: list[float | None]
    greedy: list[bool]
    tokens_in: int | None
    tokens_out: int | None


@dataclass
class EchoScorer:
    _opening: str | None = None
    """Put before a text that has no context, since a prompt's first token gets no log-probability."""

    async def answer(self, post: Post, request: Logprobs) -> Output:
        if not request.rolling:
            return await fit_to_context(request.prompt, partial(self._score, post, request.continuations))
        outputs = [await self._rolling(post, "", text) for text in request.continuations]
        # The windows are not those of a local model, so the method keeps the two apart.
        return replace(_combined(outputs), method="echo", style="raw")

    async def _rolling(self, post: Post, context: str, text: str) -> Output:
        """A text that overflows is halved, and each half is read after as much text as it has itself."""
        try:
            return await self._score(post, (text,), Prompt.raw(context))
        except RequestError as error:
            if error.cause is not Cause.TOO_LONG or len(text) < _SHORTEST_TEXT:
                raise
        middle = split_point(text)
        first = await self._rolling(post, context[-middle:], text[:middle])
        both = _combined([first, await self._rolling(post, text[:middle], text[middle:])])
        logprob = sum(each or 0.0 for each in both.logprobs)
        return replace(both, logprobs=(logprob,), lengths=(sum(both.lengths),), greedy=(all(both.greedy),))

    async def _score(self, post: Post, continuations: tuple[str, ...], prompt: Prompt) -> Output:
        context = text = prompt.as_text()
        if not text.strip():
            context = await self._open(post) + text
        # Offsets in a response go wrong with start tokens and split characters, so tokens are compared.
        wholes = [await _echo(post, context + continuation) for continuation in continuations]
        alone = [await _echo(post, context.rstrip())] if context.strip() else []
        before = alone[0].tokens if alone else wholes[0].tokens[:1]
        # A token that spans the join is scored, and all start at the same place, so their scores compare.
        first = min(_shared(before, whole.tokens[:-1]) for whole in wholes)
        logprobs, lengths, greedy = [], [], []
        for whole in wholes:
            scored = [each for each in whole.logprobs[first:] if each is not None]
            if len(scored) < len(whole.tokens) - first:
                raise RequestError(Cause.REJECTED, "The server left tokens of the continuation unscored.")
            logprobs.append(sum(scored))
            lengths.append(len(scored))
            greedy.append(all(whole.greedy[first:]))
        return Output(
            logprobs=tuple(logprobs),
            lengths=tuple(lengths),
            greedy=tuple(greedy),
            prompt=text,
            style="raw",
            tokens_in=total_tokens(each.tokens_in for each in wholes + alone),
            tokens_out=total_tokens(each.tokens_out for each in wholes + alone),
            notes=(_NO_BOS_NOTE,) if context != text else (),
        )

    async def _open(self, post: Post) -> str:
        if self._opening is None:
            tokens = (await _echo(post, "Once upon a time")).tokens
            self._opening = "" if "Once" in "".join(tokens[1:]) else "\n"
        return self._opening


def preview_scoring(request: Logprobs) -> Output:
    context = request.prompt.as_text()
    texts = [context, *(context + continuation for continuation in request.continuations)]
    return Output(prompt=context, style="raw", tokens_in=sum(map(estimate_tokens, texts)))


async def _echo(post: Post, text: str) -> _EchoedPrompt:
    """The prompt's own tokens and scores. Many servers take `echo` and score only what they write."""
    # Some servers take a limit of 0 tokens for no limit.
    response = await post("completions", {"prompt": text, "echo": True, "logprobs": 1, "max_tokens": 1})
    scores = response.choice.logprobs
    tokens, logprobs = (scores.tokens or [], scores.token_logprobs or []) if scores else ([], [])
    count = len(tokens) - (1 if response.tokens_out is None else response.tokens_out)
    echoed = text.strip() in (response.choice.content or "")
    # A start token may be counted and not shown.
    if not (
        scores and echoed and len(logprobs) == len(tokens) and count >= max(1, (response.tokens_in or 0) - 1)
    ):
        raise RequestError(
            Cause.REJECTED, "The server gave no log-probabilities for the prompt's own tokens."
        )
    tops = scores.top_logprobs or [None] * count
    if len(tops) < count:
        raise RequestError(Cause.REJECTED, "The server gave top log-probabilities for only some tokens.")
    greedy = [
        bool(top and logprob is not None and logprob >= max(top.values()))
        for logprob, top in zip(logprobs[:count], tops, strict=False)
    ]
    return _EchoedPrompt(tokens[:count], logprobs[:count], greedy, response.tokens_in, response.tokens_out)


def _shared(a: list[str], b: list[str]) -> int:
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _combined(outputs: list[Output]) -> Output:
    return Output(
        logprobs=tuple(output.logprobs[0] for output in outputs),
        lengths=tuple(output.lengths[0] for output in outputs),
        greedy=tuple(output.greedy[0] for output in outputs),
        tokens_in=total_tokens(output.tokens_in for output in outputs),
        tokens_out=total_tokens(output.tokens_out for output in outputs),
        notes=outputs[0].notes,
    )
