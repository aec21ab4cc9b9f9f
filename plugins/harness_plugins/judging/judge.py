"""Has a model judge two runs' answers, each pair in both orders."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from harness import Described, InputError, Model, Output, Recorded, total_tokens
from harness.comparison import Contest
from harness.errors import unknown
from harness.files import fingerprint
from harness.runner import CachedRunner
from harness.statistics import Opinion
from harness.store import DEFAULT_RUNS, RunName, locked, request_key
from harness.store.judgements import Judgement, PairVerdict, read_judgements, write_judgement
from harness.store.pairs import AnswerPair, Side
from harness_plugins.judging.protocol import Method, order_verdict, request
from harness_plugins.judging.run_pair import RunPair, find_run_pair, read_rubric

log = logging.getLogger(__name__)

_ORDERS: tuple[Side, Side] = ("a", "b")


@dataclass(frozen=True)
class JudgeResult:
    judgement: Judgement
    contest: Contest
    """With the other judges and the raters of the same runs."""

    @property
    def opinion(self) -> Opinion:
        return next(each for each in self.contest.judges if each.judgement == self.judgement.id)


def judge(
    a: RunName,
    b: RunName,
    judge: str | Path,
    *,
    rubric: str | Path | None = None,
    method: Literal["auto", "likelihood", "reply"] = "auto",
    max_tokens: int = 1024,
    limit: int | None = None,
    encoding: str | None = None,
    model_options: Mapping[str, Any] = {},
    dtype: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
    fresh: bool = False,
) -> JudgeResult:
    """Have a model choose between two runs' answers, in both orders. The same command resumes.

    Args:
        a: The baseline: a run's id, a unique start of it, its folder, or its model's name.
        b: The run whose wins and losses are counted.
        judge: A folder or hub name, openai:NAME or vllm:NAME.
        rubric: Your own criteria: a text file, or a sentence in quotes.
        method: Take the likeliest verdict, or parse a written one. auto uses log-probabilities if it can.
        max_tokens: The longest written reply.
        limit: Judge only a fixed random sample of this many items.
        encoding: The rubric file's encoding, if it is not Unicode.
        fresh: Ignore the judge's stored outputs.
    """
    if max_tokens < 1:
        raise InputError(f"--max-tokens is {max_tokens}. Give a number from 1 up.")
    compared, spec, criteria = find_run_pair(a, b, runs), str(judge), read_rubric(rubric, encoding)
    pairs = compared.pairs(limit)
    shared = {"dtype": dtype, "device": device, "base_url": base_url}
    with closing(CachedRunner(compared.folder, shared, fresh, options=model_options)) as ask:
        model = ask.model(spec, "generate")
        chosen = _choose_method(method, model, spec)
        sides = sorted([compared.a.id, compared.b.id])
        name = fingerprint([sides, ask.fingerprint(spec, "generate"), criteria, chosen])[:10]
        with locked(compared.folder / ".locks" / f"judgement-{name}", f"judgement {name}"):
            verdicts, outputs = _judge_pairs(ask, spec, pairs, criteria, chosen, max_tokens)
            tokens_in = total_tokens(output.tokens_in for output in outputs)
            tokens_out = total_tokens(output.tokens_out for output in outputs)
            judgement = Judgement(
                id=name,
                a=compared.a.id,
                b=compared.b.id,
                judge=spec,
                method=chosen,
                rubric=criteria,
                rulings=verdicts,
                created=datetime.now(UTC).isoformat(timespec="seconds"),
                tokens_in=tokens_in,
                tokens_out=tokens_out,
                cost=_cost(model, tokens_in, tokens_out),
                notes=_notes(verdicts, outputs, max_tokens),
            )
            if outputs or not any(each.error for each in verdicts):
                _store_unless_smaller(judgement, compared)
    return JudgeResult(judgement, compared.contest(judgement))


def _choose_method(method: str, model: Model, spec: str) -> Method:
    """Small models seldom write a verdict that can be read, so likelihood comes first."""
    if isinstance(model, Recorded):
        raise InputError(f"{spec} holds saved answers and can't judge. Give --judge a model.")
    if method not in (known := ("auto", "likelihood", "reply")):
        raise unknown("method", method, known)
    if method != "reply" and "logprobs" in model.supports:
        return "likelihood"
    if method == "likelihood":
        raise InputError(f"{spec} gives no log-probabilities. Use --method reply.")
    return "reply"


def _judge_pairs(
    ask: CachedRunner, spec: str, pairs: Sequence[AnswerPair], rubric: str, method: Method, max_tokens: int
) -> tuple[list[PairVerdict], list[Output]]:
    """Each pair's verdict, and the outputs that were paid for."""
    # With equal answers both orders are one prompt, which can only give a tie.
    cases = [(pair, first) for pair in pairs if pair.a != pair.b for first in _ORDERS]
    requests = [request(pair, first, rubric, method, max_tokens) for pair, first in cases]
    results = ask(spec, requests)
    by_order = {
        (pair.id, first): order_verdict(pair, first, method, result)
        for (pair, first), result in zip(cases, results, strict=True)
    }
    verdicts = [
        PairVerdict(p.id, p.shown, by_order.get((p.id, "a")), by_order.get((p.id, "b"))) for p in pairs
    ]
    distinct = dict(zip(map(request_key, requests), results, strict=True))
    return verdicts, [result for result in distinct.values() if isinstance(result, Output)]


def _cost(model: Model, tokens_in: int | None, tokens_out: int | None) -> float | None:
    prices = model.profile().prices if isinstance(model, Described) else None
    if prices is None or tokens_in is None or tokens_out is None:
        return None
    return prices.cost(tokens_in, tokens_out)


def _notes(verdicts: Sequence[PairVerdict], outputs: Sequence[Output], max_tokens: int) -> list[str]:
    notes = sorted({note for output in outputs for note in output.notes})
    if equal := sum(each.a_first is None for each in verdicts):
        notes.append(f"Pairs of identical answers, which skip the judge and tie: {equal}.")
    if cut := sum(output.finish == "length" for output in outputs):
        notes.append(f"Replies cut off at --max-tokens {max_tokens}: {cut}.")
    return notes


def _store_unless_smaller(judgement: Judgement, compared: RunPair) -> None:
    """A trial with --limit, or one with failed requests, must not replace a complete judgement."""
    current = {(pair.id, pair.shown) for pair in compared.pairs()}

    def coverage(judged: Judgement) -> int:
        return sum(each.error is None and (each.item, each.shown) in current for each in judged.rulings)

    stored = next((each for each in read_judgements(compared.folder) if each.id == judgement.id), None)
    if stored and coverage(stored) > coverage(judgement):
        log.info("The stored judgement %s covers more pairs than this one, and is kept.", stored.id)
    else:
        write_judgement(compared.folder, judgement)
