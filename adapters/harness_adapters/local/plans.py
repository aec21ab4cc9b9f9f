"""A request as jobs in tokens, and the jobs' results as its output."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from harness import Decoding, Failure, Generate, Logprobs, Output, Prompt, Request, TooLongError, fit
from harness.files import fingerprint
from harness_adapters.engine.jobs import Job, Score, Scored, Tokens, Write
from harness_adapters.local.codec import Codec
from harness_adapters.local.stopping import Answer

# The tokenizer takes about 200 bytes for each character that it is handed.
_CHARACTERS_AT_ONCE = 250_000
_MOST_CHARACTERS = 20_000_000


@dataclass(frozen=True, slots=True)
class Plan:
    sent: Output
    """What is known before any computing: the prompt and its size."""
    jobs: Sequence[Job]
    finish: Callable[[Output, Sequence[Any]], Output]
    """Completes `sent` with the jobs' results."""


def plans(requests: Iterable[Request], codec: Codec) -> Iterator[Plan | Failure]:
    """Each request's plan, in order. The texts of many are tokenised together."""
    for batch in _batches(_word(request, codec) for request in requests):
        texts = [text for each in batch if isinstance(each, _Wording) for text in each.texts]
        known = codec.tokenise(texts) if texts else {}
        for each in batch:
            yield each if isinstance(each, Failure) else _plan(each, known, codec)


@dataclass(frozen=True, slots=True)
class _Wording:
    request: Generate | Logprobs
    rendered: str
    texts: Sequence[str]
    """What must be tokenised: a prompt, a context and then the same with each choice, or whole texts."""


def _word(request: Request, codec: Codec) -> _Wording | Failure:
    if not isinstance(request, Generate | Logprobs):
        return Failure(f"A language model can't {request.kind}.")
    if isinstance(request, Logprobs) and not (request.continuations and all(request.continuations)):
        return Failure("An empty text has no log-probability.")
    wording = _wording(request, codec)
    if (size := sum(map(len, wording.texts))) > _MOST_CHARACTERS:
        return Failure(f"The item has {size:,} characters, and {_MOST_CHARACTERS:,} is the most. Split it.")
    return wording


def _wording(request: Generate | Logprobs, codec: Codec) -> _Wording:
    if isinstance(request, Logprobs) and request.rolling:
        return _Wording(request, "", request.continuations)
    text = codec.render(request.prompt)
    if isinstance(request, Generate):
        return _Wording(request, text, [text])
    if codec.is_chat(request.prompt) and not request.prompt.answer_start:
        return _Wording(request, text, [text, *(text + c.removeprefix(" ") for c in request.continuations)])
    # A space belongs to the token after it, on whichever side of the join it was written.
    return _Wording(request, text, [text.rstrip(), *(text + c for c in request.continuations)])


def _batches(wordings: Iterable[_Wording | Failure]) -> Iterator[list[_Wording | Failure]]:
    batch, size = [], 0
    for each in wordings:
        batch.append(each)
        size += sum(map(len, each.texts)) if isinstance(each, _Wording) else 0
        if size >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


@dataclass(frozen=True, slots=True)
class _Encoded:
    rendered: str
    rows: list[Tokens]
    start: int
    """Where the answer starts in each row."""
    size: int
    """The places that it takes in the window."""

    def __len__(self) -> int:
        return self.size


def _plan(wording: _Wording, known: Mapping[str, Tokens], codec: Codec) -> Plan | Failure:
    request = wording.request
    if isinstance(request, Logprobs) and request.rolling:
        return _rolling([codec.as_document(known[text]) for text in wording.texts], codec.window)

    def encode(prompt: Prompt) -> _Encoded:
        if prompt is request.prompt:
            return _encoded(wording, known, codec)
        shorter = _wording(replace(request, prompt=prompt), codec)
        return _encoded(shorter, codec.tokenise(shorter.texts), codec)

    reserve = request.decoding.max_tokens if isinstance(request, Generate) else 0
    try:
        fitted, encoded = fit(request.prompt, encode, codec.window, reserve)
    except TooLongError as error:
        return Failure(str(error))
    sent = Output(
        prompt=encoded.rendered,
        style="chat" if codec.is_chat(fitted) else "raw",
        tokens_in=encoded.start,
        shots_dropped=len(request.prompt.shots) - len(fitted.shots),
        passages_dropped=len(request.prompt.passages) - len(fitted.passages),
    )
    if isinstance(request, Generate):
        return _writing(sent, encoded.rows[0], request.decoding, codec)
    return _summing(sent, [[Score(row, encoded.start)] for row in encoded.rows])


def _encoded(wording: _Wording, known: Mapping[str, Tokens], codec: Codec) -> _Encoded:
    own = [known[text] for text in wording.texts]
    if isinstance(wording.request, Generate):
        tokens = codec.as_prompt(own[0])
        return _Encoded(wording.rendered, [tokens], len(tokens), len(tokens))
    wholes, start = codec.as_choices(*own)
    # The last token is only predicted, so it takes no place in the window.
    return _Encoded(wording.rendered, wholes, start, max(map(len, wholes)) - 1)


def _writing(sent: Output, tokens: Tokens, decoding: Decoding, codec: Codec) -> Plan:
    answer = Answer(codec, tokens, decoding, thinking=sent.prompt.rstrip().endswith("<think>"))
    seed = int(fingerprint((decoding.seed, decoding.sample, sent.prompt))[:15], 16)
    job = Write(tokens, decoding.max_tokens, answer.stopped, decoding.temperature, decoding.top_p, seed)
    return Plan(sent, [job], answer.finish)


def _rolling(documents: Sequence[Tokens], window: int) -> Plan | Failure:
    """Each token is scored once, and the last window reaches back as far as it can, as in lm-eval."""
    groups = []
    for tokens in documents:
        windows = []
        for start in range(1, len(tokens), window):
            end = min(start + window, len(tokens))
            first = max(0, end - window - 1)
            windows.append(Score(tokens[first:end], start - first))
        groups.append(windows)
    return _summing(Output(style="raw", tokens_in=sum(map(len, documents))), groups)


def _summing(sent: Output, groups: Sequence[Sequence[Score]]) -> Plan | Failure:
    """One group of scores for each continuation."""
    lengths = tuple(sum(len(job.tokens) - job.start for job in group) for group in groups)
    if not all(lengths):
        return Failure("The tokenizer finds no token in the text.")
    jobs = [job for group in groups for job in group]
    return Plan(replace(sent, lengths=lengths), jobs, partial(_sum, [len(group) for group in groups]))


def _sum(sizes: Sequence[int], sent: Output, results: Sequence[Scored]) -> Output:
    remaining = iter(results)
    groups = [[next(remaining) for _ in range(size)] for size in sizes]
    return replace(
        sent,
        logprobs=tuple(sum(each.logprob for each in group) for group in groups),
        greedy=tuple(all(each.greedy for each in group) for group in groups),
        tokens_out=0,
    )
