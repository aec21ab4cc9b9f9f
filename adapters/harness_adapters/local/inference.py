"""Answers requests with any engine that runs token-level jobs.

A request is rendered, tokenized and fitted to the context length. It then takes one or more turns with the
engine: one for most, and more for a model that reasons first.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from harness import (
    Decoding,
    Failure,
    Generate,
    InputError,
    Logprobs,
    Output,
    Prompt,
    Request,
    Result,
    TooLongError,
    fit,
)
from harness_adapters.jobs import Job, JobResult, LogprobJob, LogprobResult, RunJobs, Tokens
from harness_adapters.local.chat_template import RefusedConversationError
from harness_adapters.local.generation import Generation, Steps
from harness_adapters.local.tokenizer import PromptTokenizer

VERSION = 2
"""Part of a model's identity. Raise it when the same request would get another output."""

# Tokens handed to the engine at once: enough to find shared prefixes, and a bound on memory.
_ROUND_TOKENS = 2_000_000
# The tokenizer takes about 200 bytes for each character that it is handed.
_CHARACTERS_AT_ONCE = 250_000
_MAX_CHARACTERS = 20_000_000
_NO_TOKENS = Failure("The tokenizer finds no token in the text.")
_REASONING_CUT_NOTE = (
    "The reasoning did not end within its budget, so it was closed there and the choices scored."
)


def check(requests: Sequence[Request], tokenizer: PromptTokenizer) -> None:
    """Refuse a token budget that leaves no room for a prompt, and what the chat template can't render."""
    budget = max((each.decoding.max_tokens for each in requests if isinstance(each, Generate)), default=0)
    if budget >= tokenizer.context_length:
        raise InputError(
            f"Answers of up to {budget} tokens leave no room for a prompt in the model's context length of "
            f"{tokenizer.context_length}. Ask for fewer with -T max_tokens=N."
        )
    for prompt in (each.prompt for each in requests if isinstance(each, Generate | Logprobs)):
        is_conversation = prompt.system or prompt.history or prompt.tools or prompt.tool_turns
        if is_conversation and prompt.chat and tokenizer.template:
            tokenizer.template.check(prompt.as_messages(), prompt.tools)


def preview(requests: Sequence[Request], tokenizer: PromptTokenizer) -> Iterator[Result]:
    check(requests, tokenizer)
    for prepared in _prepare_all(requests, tokenizer):
        yield prepared if isinstance(prepared, Failure) else prepared.sent


def answer(
    requests: Sequence[Request], tokenizer: PromptTokenizer, run: RunJobs
) -> Iterator[tuple[int, Result]]:
    """Yield each request's position and result as soon as its last job is done."""
    check(requests, tokenizer)
    waiting: _Waiting = {}
    tokens = 0
    for position, prepared in enumerate(_prepare_all(requests, tokenizer)):
        if isinstance(prepared, Failure):
            yield position, prepared
            continue
        jobs = next(prepared.steps)
        waiting[position] = prepared.steps, jobs
        tokens += sum(job.positions for job in jobs)
        if tokens >= _ROUND_TOKENS:
            yield from _run_rounds(waiting, run)
            waiting, tokens = {}, 0
    yield from _run_rounds(waiting, run)


_Waiting = dict[int, tuple[Steps[Result], Sequence[Job]]]
"""By each request's position, its steps and the jobs that they wait for."""


def _run_rounds(waiting: _Waiting, run: RunJobs) -> Iterator[tuple[int, Result]]:
    while waiting:
        current, waiting = waiting, {}
        owners = [
            (position, number) for position, (_, jobs) in current.items() for number in range(len(jobs))
        ]
        results: dict[int, dict[int, JobResult]] = {position: {} for position in current}
        for index, result in run([job for _, jobs in current.values() for job in jobs]):
            position, number = owners[index]
            steps, jobs = current[position]
            results[position][number] = result
            if len(results[position]) < len(jobs):
                continue
            ordered = [each for _, each in sorted(results.pop(position).items())]
            if failure := next((each for each in ordered if isinstance(each, Failure)), None):
                yield position, failure
                continue
            try:
                waiting[position] = steps, steps.send(ordered)
            except StopIteration as finished:
                yield position, finished.value


@dataclass(frozen=True, slots=True)
class _Rendered:
    request: Generate | Logprobs
    prompt: str
    lead: str = ""
    """What a chat template puts between the prompt and a continuation."""
    scored: Sequence[str] = ()
    """A context and then the same with each continuation, or whole texts."""
    may_reason: bool = False
    """Whether the model gets to reason before its choices are scored."""

    @property
    def texts(self) -> Sequence[str]:
        """All that must be tokenized."""
        return [self.prompt, *self.scored] if self.may_reason or not self.scored else self.scored


@dataclass(frozen=True, slots=True)
class _Encoded:
    rendered: _Rendered
    tokens: Mapping[str, Tokens]
    rows: list[Tokens]
    start: int
    """Where the answer starts in each row."""
    length: int
    """How much of the context length it takes."""

    def __len__(self) -> int:
        return self.length


@dataclass(frozen=True, slots=True)
class _Prepared:
    sent: Output
    """What is known before any computing: the prompt and its size."""
    steps: Steps[Result]


def _prepare_all(requests: Iterable[Request], tokenizer: PromptTokenizer) -> Iterator[_Prepared | Failure]:
    """In order. The texts of many requests are tokenized together."""
    for batch in _batches(_render_checked(request, tokenizer) for request in requests):
        texts = [text for each in batch if isinstance(each, _Rendered) for text in each.texts]
        tokens = tokenizer.tokenize(texts) if texts else {}
        for each in batch:
            yield each if isinstance(each, Failure) else _prepare(each, tokens, tokenizer)


def _batches(all_rendered: Iterable[_Rendered | Failure]) -> Iterator[list[_Rendered | Failure]]:
    batch, size = [], 0
    for each in all_rendered:
        batch.append(each)
        size += sum(map(len, each.texts)) if isinstance(each, _Rendered) else 0
        if size >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


def _render_checked(request: Request, tokenizer: PromptTokenizer) -> _Rendered | Failure:
    if not isinstance(request, Generate | Logprobs):
        return Failure(f"A language model can't {request.kind}.")
    if isinstance(request, Logprobs) and not (request.continuations and all(request.continuations)):
        return Failure("An empty text has no log-probability.")
    try:
        rendered = _render(request, tokenizer)
    except RefusedConversationError as error:
        return Failure(str(error))
    if (size := sum(map(len, rendered.texts))) > _MAX_CHARACTERS:
        return Failure(f"The item has {size:,} characters, and {_MAX_CHARACTERS:,} is the most. Split it.")
    return rendered


def _render(request: Generate | Logprobs, tokenizer: PromptTokenizer) -> _Rendered:
    if isinstance(request, Logprobs) and request.rolling:
        return _Rendered(request, "", scored=request.continuations)
    text, template = tokenizer.render(request.prompt), tokenizer.template
    if isinstance(request, Generate):
        return _Rendered(request, text)
    if not (template and request.prompt.chat) or request.prompt.answer_start:
        # A space belongs to the token after it, on whichever side of the boundary it was written.
        return _Rendered(request, text, scored=[text.rstrip(), *(text + c for c in request.continuations)])
    lead, may_reason = template.before_answer(), len(request.continuations) > 1
    # Where the model decides whether to open a block, a reply that opens none starts with the answer.
    if may_reason and any(each.open and each.open in lead for each in template.formats):
        lead = ""
    return _Rendered(request, text, lead, _at_start_of_answer(text + lead, request.continuations), may_reason)


def _at_start_of_answer(context: str, continuations: Sequence[str]) -> list[str]:
    return [context.rstrip(" "), *(context + each.removeprefix(" ") for each in continuations)]


def _encode(rendered: _Rendered, tokens: Mapping[str, Tokens], tokenizer: PromptTokenizer) -> _Encoded:
    if isinstance(rendered.request, Generate):
        prompt = tokenizer.as_prompt(tokens[rendered.prompt])
        return _Encoded(rendered, tokens, [prompt], len(prompt), len(prompt))
    rows, start = tokenizer.as_choices(*(tokens[text] for text in rendered.scored))
    # The last token is only predicted, so it takes none of the context length.
    return _Encoded(rendered, tokens, rows, start, max(map(len, rows)) - 1)


def _prepare(
    rendered: _Rendered, tokens: Mapping[str, Tokens], tokenizer: PromptTokenizer
) -> _Prepared | Failure:
    request = rendered.request
    if isinstance(request, Logprobs) and request.rolling:
        documents = [tokenizer.as_document(tokens[text]) for text in rendered.scored]
        return _prepare_documents(documents, tokenizer.context_length)

    def encode(prompt: Prompt) -> _Encoded:
        if prompt is request.prompt:
            return _encode(rendered, tokens, tokenizer)
        shorter = _render(replace(request, prompt=prompt), tokenizer)
        return _encode(shorter, tokenizer.tokenize(shorter.texts), tokenizer)

    reserve = request.decoding.max_tokens if isinstance(request, Generate) else 0
    try:
        fitted, encoded = fit(request.prompt, encode, tokenizer.context_length, reserve)
    except TooLongError as error:
        return Failure(str(error))
    text = encoded.rendered.prompt
    sent = Output(
        prompt=text + encoded.rendered.lead,
        style="chat" if tokenizer.is_chat(fitted) else "raw",
        tokens_in=encoded.start,
        shots_dropped=len(request.prompt.shots) - len(fitted.shots),
        passages_dropped=len(request.prompt.passages) - len(fitted.passages),
    )
    if isinstance(request, Generate):
        return _Prepared(
            sent, Generation(tokenizer, fitted, text, encoded.rows[0], request.decoding).reply(sent)
        )
    jobs = [LogprobJob(row, encoded.start) for row in encoded.rows]
    if any(job.start >= len(job.tokens) for job in jobs):
        return _NO_TOKENS
    if not rendered.may_reason:
        return _Prepared(sent, _score(sent, [[job] for job in jobs]))
    decoding = request.fallback.decoding if request.fallback else Decoding()
    generation = Generation(tokenizer, fitted, text, tokenizer.as_prompt(encoded.tokens[text]), decoding)
    return _Prepared(sent, _score_after_reasoning(sent, jobs, generation, encoded.rendered, tokenizer))


def _prepare_documents(documents: Sequence[Tokens], context_length: int) -> _Prepared | Failure:
    """Each token is scored once, and the last window reaches back as far as it can, as in lm-eval."""
    groups = []
    for tokens in documents:
        windows = []
        for start in range(1, len(tokens), context_length):
            end = min(start + context_length, len(tokens))
            first = max(0, end - context_length - 1)
            windows.append(LogprobJob(tokens[first:end], start - first))
        groups.append(windows)
    sent = Output(style="raw", tokens_in=sum(map(len, documents)))
    return _Prepared(sent, _score(sent, groups)) if all(groups) else _NO_TOKENS


def _score(sent: Output, groups: Sequence[Sequence[LogprobJob]]) -> Steps[Output]:
    """`groups` has each continuation's jobs."""
    results = yield [job for group in groups for job in group]
    return _with_logprobs(sent, groups, results)


def _with_logprobs(
    sent: Output, groups: Sequence[Sequence[LogprobJob]], results: Iterable[LogprobResult]
) -> Output:
    remaining = iter(results)
    grouped = [[next(remaining) for _ in group] for group in groups]
    return replace(
        sent,
        logprobs=tuple(sum(each.logprob for each in group) for group in grouped),
        lengths=tuple(sum(len(job.tokens) - job.start for job in group) for group in groups),
        greedy=tuple(all(each.greedy for each in group) for group in grouped),
        tokens_out=sent.tokens_out or 0,
    )


def _score_after_reasoning(
    sent: Output,
    direct: list[LogprobJob],
    generation: Generation,
    rendered: _Rendered,
    tokenizer: PromptTokenizer,
) -> Steps[Result]:
    """Score choices where the model's answer starts, which is after any reasoning that it writes.

    Whether it reasons shows in its first token, which the pass that scores the choices gives at no cost.
    """
    assert isinstance(rendered.request, Logprobs) and tokenizer.template
    *results, first = yield [*([] if generation.opened else direct), generation.job([], 1, lambda _: True)]
    tokens = yield from generation.reason(first.tokens)
    text = generation.text(tokens)
    reasoning, start = generation.find_answer(text)
    if start == 0:
        return _with_logprobs(sent, [[job] for job in direct], results)
    # The budget may also end between the reasoning and the answer.
    whole = start is not None and generation.reached_answer(tokens)
    lead = text[:start] if whole else tokenizer.template.before_answer(reasoning)
    kept = reasoning
    while True:
        texts = _at_start_of_answer(rendered.prompt + lead, rendered.request.continuations)
        rows, scored_from = tokenizer.as_choices(*map(tokenizer.tokenize(texts).__getitem__, texts))
        if max(map(len, rows)) - 1 <= tokenizer.context_length:
            break
        if not kept:
            return Failure(f"The prompt leaves no room to reason in {tokenizer.context_length} tokens.")
        kept = kept[: len(kept) * 7 // 8]
        lead = tokenizer.template.before_answer(kept)
    notes = () if start is not None and kept == reasoning else (_REASONING_CUT_NOTE,)
    sent = replace(sent, prompt=rendered.prompt, reasoning=kept, tokens_out=len(tokens), notes=notes)
    return (yield from _score(sent, [[LogprobJob(row, scored_from)] for row in rows]))
