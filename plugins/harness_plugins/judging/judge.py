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
from harness.store.judgements import Judgement, Ruling, read_judgements, write_judgement
from harness.store.pairs import Pair, Side
from harness_plugins.judging.protocol import Method, hearing, request
from harness_plugins.judging.rivals import Rivals, find_rivals, read_rubric

log = logging.getLogger(__name__)


_ORDERS: tuple[Side, Side] = ("a", "b")


@dataclass(frozen=True)
class Judged:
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
    model_options: Mapping[str, Any] = {},
    dtype: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
    fresh: bool = False,
) -> Judged:
    """Judge b against a. The same call resumes, and asks only for what is left."""
    if max_tokens < 1:
        raise InputError(f"--max-tokens is {max_tokens}. Give a number from 1 up.")
    rivals, spec, criteria = find_rivals(a, b, runs), str(judge), read_rubric(rubric)
    pairs = rivals.pairs(limit)
    shared = {"dtype": dtype, "device": device, "base_url": base_url}
    with closing(CachedRunner(rivals.folder, shared, fresh, options=model_options)) as ask:
        model = ask.model(spec, "generate")
        chosen = _choose_method(method, model, spec)
        sides = sorted([rivals.a.id, rivals.b.id])
        name = fingerprint([sides, ask.fingerprint(spec, "generate"), criteria, chosen])[:10]
        with locked(rivals.folder / ".locks" / f"judgement-{name}", f"judgement {name}"):
            rulings, outputs = _hear(ask, spec, pairs, criteria, chosen, max_tokens)
            tokens_in = total_tokens(output.tokens_in for output in outputs)
            tokens_out = total_tokens(output.tokens_out for output in outputs)
            judgement = Judgement(
                id=name,
                a=rivals.a.id,
                b=rivals.b.id,
                judge=spec,
                method=chosen,
                rubric=criteria,
                rulings=rulings,
                created=datetime.now(UTC).isoformat(timespec="seconds"),
                tokens_in=tokens_in,
                tokens_out=tokens_out,
                cost=_cost(model, tokens_in, tokens_out),
                notes=_notes(rulings, outputs, max_tokens),
            )
            if outputs or not any(ruling.error for ruling in rulings):
                _keep_the_fuller(judgement, rivals)
    return Judged(judgement, rivals.contest(judgement))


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


def _hear(
    ask: CachedRunner, spec: str, pairs: Sequence[Pair], rubric: str, method: Method, max_tokens: int
) -> tuple[list[Ruling], list[Output]]:
    """Each pair's ruling, and the outputs that were paid for."""
    # With equal answers both orders are one prompt, which can only give a tie.
    cases = [(pair, first) for pair in pairs if pair.a != pair.b for first in _ORDERS]
    requests = [request(pair, first, rubric, method, max_tokens) for pair, first in cases]
    results = ask(spec, requests)
    heard = {
        (pair.id, first): hearing(pair, first, method, result)
        for (pair, first), result in zip(cases, results, strict=True)
    }
    rulings = [Ruling(p.id, p.shown, heard.get((p.id, "a")), heard.get((p.id, "b"))) for p in pairs]
    distinct = dict(zip(map(request_key, requests), results, strict=True))
    return rulings, [result for result in distinct.values() if isinstance(result, Output)]


def _cost(model: Model, tokens_in: int | None, tokens_out: int | None) -> float | None:
    prices = model.profile().prices if isinstance(model, Described) else None
    if prices is None or tokens_in is None or tokens_out is None:
        return None
    return prices.cost(tokens_in, tokens_out)


def _notes(rulings: Sequence[Ruling], outputs: Sequence[Output], max_tokens: int) -> list[str]:
    notes = sorted({note for output in outputs for note in output.notes})
    if equal := sum(ruling.a_first is None for ruling in rulings):
        notes.append(f"Pairs of equal answers, which tie unheard: {equal}.")
    if cut := sum(output.finish == "length" for output in outputs):
        notes.append(f"Replies cut off at --max-tokens {max_tokens}: {cut}.")
    return notes


def _keep_the_fuller(judgement: Judgement, rivals: Rivals) -> None:
    """A trial with --limit, or a day when the server is down, must not displace a whole judgement."""
    current = {(pair.id, pair.shown) for pair in rivals.pairs()}

    def reach(each: Judgement) -> int:
        return sum(ruling.error is None and (ruling.item, ruling.shown) in current for ruling in each.rulings)

    stored = next((each for each in read_judgements(rivals.folder) if each.id == judgement.id), None)
    if stored and reach(stored) > reach(judgement):
        log.info("The stored judgement %s covers more pairs than this one, and is kept.", stored.id)
    else:
        write_judgement(rivals.folder, judgement)
