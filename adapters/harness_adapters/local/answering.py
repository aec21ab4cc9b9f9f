"""Answering requests with any engine that takes tokens."""

from collections.abc import Iterator, Sequence

from harness.errors import InputError
from harness.prompts import TooLongError
from harness.requests import Failure, Generate, Logprobs, Request, Result
from harness_adapters.engine.jobs import Done, Run
from harness_adapters.local.codec import Codec
from harness_adapters.local.plans import Plan, plan

# Tokens handed to the engine at once: enough to find what prompts share, and a bound on memory.
_ROUND_TOKENS = 2_000_000


def check(requests: Sequence[Request], codec: Codec) -> None:
    """Refuse an answer budget that no prompt could fit beside."""
    budget = max((each.decoding.max_tokens for each in requests if isinstance(each, Generate)), default=0)
    if budget >= codec.window:
        raise InputError(
            f"Answers of up to {budget} tokens leave no room for a prompt in the model's window of "
            f"{codec.window}. Ask for fewer with -T max_tokens=N."
        )


def preview(requests: Sequence[Request], codec: Codec) -> Iterator[Result]:
    check(requests, codec)
    for request in requests:
        planned = _planned(request, codec)
        yield planned if isinstance(planned, Failure) else planned.sent


def answer(requests: Sequence[Request], codec: Codec, run: Run) -> Iterator[tuple[int, Result]]:
    """Yield each request's position and result as soon as its last job is done."""
    check(requests, codec)
    plans: dict[int, Plan] = {}
    tokens = 0
    for position, request in enumerate(requests):
        planned = _planned(request, codec)
        if isinstance(planned, Failure):
            yield position, planned
            continue
        plans[position] = planned
        tokens += sum(job.positions for job in planned.jobs)
        if tokens >= _ROUND_TOKENS:
            yield from _round(plans, run)
            plans, tokens = {}, 0
    if plans:
        yield from _round(plans, run)


def _planned(request: Request, codec: Codec) -> Plan | Failure:
    if not isinstance(request, Generate | Logprobs):
        return Failure(f"A language model can't {request.kind}.")
    if isinstance(request, Logprobs) and not (request.continuations and all(request.continuations)):
        return Failure("An empty text has no log-probability.")
    try:
        planned = plan(request, codec)
    except TooLongError as error:
        return Failure(str(error))
    return planned if all(planned.sent.lengths) else Failure("The tokenizer finds no token in the text.")


def _round(plans: dict[int, Plan], run: Run) -> Iterator[tuple[int, Result]]:
    owners = [(position, number) for position, each in plans.items() for number in range(len(each.jobs))]
    results: dict[int, dict[int, Done]] = {position: {} for position in plans}
    for index, done in run([job for each in plans.values() for job in each.jobs]):
        position, number = owners[index]
        planned = plans[position]
        results[position][number] = done
        if len(results[position]) == len(planned.jobs):
            ordered = [each for _, each in sorted(results.pop(position).items())]
            failure = next((each for each in ordered if isinstance(each, Failure)), None)
            yield position, failure or planned.finish(planned.sent, ordered)
