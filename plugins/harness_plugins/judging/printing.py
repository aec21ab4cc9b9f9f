"""Prints the results of judges and raters."""

import logging
from collections import Counter
from collections.abc import Sequence

import msgspec

from harness import Estimate, Metric
from harness.comparison import Calibration, Contest
from harness.statistics import Opinion
from harness.terminal import format_interval, format_p, format_value, print_json, print_line, print_table
from harness_plugins.judging.judge import JudgeResult

log = logging.getLogger(__name__)

_RATE = Metric("rate")
Names = tuple[str, str]
"""The baseline's, and that of the model whose wins are counted."""


def report_judged(judged: JudgeResult, names: Names, json: bool) -> None:
    judgement, opinion = judged.judgement, judged.opinion
    errors = Counter(each.error for each in judgement.rulings if each.error is not None)
    for error, count in errors.most_common(3):
        log.warning("%d failed: %s", count, error)
    if json:
        figures = msgspec.to_builtins(opinion) | {"agreements": judged.contest.agreements}
        print_json(msgspec.to_builtins(judgement) | {"task": judged.contest.task} | figures)
        return
    print_line(f"{_title(judged.contest, names)}\nJudge: {judgement.judge} (--method {judgement.method})\n")
    rows = [
        ("wins", opinion.wins, _share(opinion.win_rate)),
        ("ties", opinion.ties, _share(opinion.tie_rate)),
        ("losses", opinion.losses, _share(opinion.loss_rate)),
        ("unreadable", opinion.unreadable, "not counted"),
        ("failed", opinion.failed, "not counted"),
    ]
    print_table((names[1], "Pairs", "Share (95% confidence interval)"), rows)
    print_line(f"Ties where the verdict flipped with the order: {opinion.changed_mind}")
    print_line(f"The answer shown first won: {_share(opinion.first_won)}. Without position bias, 50%.")
    print_line(f"The longer answer won: {_share(opinion.longer_won)}")
    tokens_in, tokens_out = (
        "unknown" if count is None else f"{count:,}" for count in (judgement.tokens_in, judgement.tokens_out)
    )
    cost = "unknown" if judgement.cost is None else f"{judgement.cost:.4f}"
    print_line(f"Tokens in: {tokens_in}. Tokens out: {tokens_out}. Cost: {cost}.")
    for note in (*judgement.notes, *_advice(opinion)):
        print_line(note)
    print_line()
    _print_agreements(judged.contest)
    print_line(f"Verdict: {_verdict(opinion, _sentence(opinion, names))}")


def report_ratings(found: Contest | Calibration | None, names: Names | None, json: bool) -> None:
    if json:
        print_json(found or {"labels": 0})
    elif isinstance(found, Contest):
        _print_contest(found, names or (found.a, found.b))
    elif found:
        _print_calibration(found)
    else:
        print_line("Nobody has labelled this run's answers yet.")


def _print_calibration(found: Calibration) -> None:
    print_line(f"{found.sentence}\n")
    kappa = "undefined" if found.kappa is None else f"{found.kappa:.2f}"
    rows = [
        (f"The grader agrees with the {found.labels:,} labels (kappa {kappa})", _share(found.agreement)),
        ("Score as graded", _share(found.graded)),
        ("Score by the labels alone", _share(found.labels_only)),
        ("Score corrected for the grader's bias", _share(found.corrected)),
    ]
    print_table(("", "Share (95% confidence interval)"), rows)


def _print_contest(contest: Contest, names: Names) -> None:
    print_line(f"{_title(contest, names)}\n")
    opinions = [*contest.raters, *filter(None, [contest.panel]), *contest.judges]
    if not opinions:
        print_line("Nobody has rated these runs yet.")
        return
    print_table(
        ("By", "Pairs", "Wins", "Ties", "Losses", f"Verdict on {names[1]}"),
        (
            (each.name, each.n, *map(_share, (each.win_rate, each.tie_rate, each.loss_rate)), _verdict(each))
            for each in opinions
        ),
    )
    if biases := [each for each in opinions if each.first_won or each.longer_won]:
        rows = ((each.name, _share(each.first_won), _share(each.longer_won)) for each in biases)
        print_table(("By", "The answer shown first won", "The longer answer won"), rows)
    _print_agreements(contest)
    for each in opinions:
        left_out = {"unreadable": each.unreadable, "failed": each.failed, "on changed answers": each.stale}
        if counts := ", ".join(f"{count} {what}" for what, count in left_out.items() if count):
            print_line(f"Not counted for {each.name}: {counts}.")


def _print_agreements(contest: Contest) -> None:
    if contest.agreements:
        rows = (
            (
                each.one,
                each.other,
                f"{each.agreed} of {each.n}",
                _share(each.rate),
                "undefined" if each.kappa is None else f"{each.kappa:.2f}",
            )
            for each in contest.agreements
        )
        print_table(("Between", "And", "Agreed", "Share (95% confidence interval)", "Kappa"), rows)


def _advice(opinion: Opinion) -> Sequence[str]:
    advice = []
    if opinion.changed_mind * 2 > opinion.n:
        advice.append("This judge has a strong position bias, so its ties say little. Try a larger model.")
    if opinion.unreadable > opinion.n:
        advice.append(
            "Most verdicts are unreadable. Try --method likelihood, more --max-tokens or another judge."
        )
    if opinion.failed:
        advice.append("The same command asks again for the pairs that failed.")
    return advice


def _title(contest: Contest, names: Names) -> str:
    runs = f" on {contest.task} (runs {contest.b[:10]} and {contest.a[:10]})" if contest.task else ""
    return f"{names[1]} against {names[0]}{runs}"


def _sentence(opinion: Opinion, names: Names) -> str:
    if opinion.verdict == "unclear":
        return f"unclear whether {names[1]} is better or worse than {names[0]}"
    return f"{names[1]} is {opinion.verdict} than {names[0]}"


def _verdict(opinion: Opinion, words: str = "") -> str:
    if not opinion.n:
        return "none"
    incomplete = ", but incomplete" if opinion.failed else ""
    return f"{words or opinion.verdict} (p = {format_p(opinion.p)}){incomplete}"


def _share(estimate: Estimate | None) -> str:
    return (
        f"{format_value(estimate.value, _RATE)} ({format_interval(estimate, _RATE)})" if estimate else "n/a"
    )
