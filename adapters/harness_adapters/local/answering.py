"""Answering requests with any engine that takes tokens."""

from collections.abc import Iterator, Sequence

from harness import Failure, Generate, InputError, Request, Result
from harness_adapters.engine.jobs import Done, Run
from harness_adapters.local.codec import Codec
from harness_adapters.local.plans import Plan, plans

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
    for planned in plans(requests, codec):
        yield planned if isinstance(planned, Failure) else planned.sent


def answer(requests: Sequence[Request], codec: Codec, run: Run) -> Iterator[tuple[int, Result]]:
    """Yield each request's position and result as soon as its last job is done."""
    check(requests, codec)
    waiting: dict[int, Plan] = {}
    tokens = 0
    for position, planned in enumerate(plans(requests, codec)):
        if isinstance(planned, Failure):
            yield position, planned
            continue
        waiting[position] = planned
        tokens += sum(job.positions for job in planned.jobs)
        if tokens >= _ROUND_TOKENS:
            yield from _round(waiting, run)
            waiting, tokens = {}, 0
    if waiting:
        yield from _round(waiting, run)


def _round(waiting: dict[int, Plan], run: Run) -> Iterator[tuple[int, Result]]:
    owners = [(position, number) for position, each in waiting.items() for number in range(len(each.jobs))]
    results: dict[int, dict[int, Done]] = {position: {} for position in waiting}
    for index, done in run([job for each in waiting.values() for job in each.jobs]):
        position, number = owners[index]
        planned = waiting[position]
        results[position][number] = done
        if len(results[position]) == len(planned.jobs):
            ordered = [each for _, each in sorted(results.pop(position).items())]
            failure = next((each for each in ordered if isinstance(each, Failure)), None)
            yield position, failure or planned.finish(planned.sent, ordered)
