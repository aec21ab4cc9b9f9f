"""The page of one competitor."""

from harness import Run
from harness_leaderboard.board import Board
from harness_leaderboard.competitors import Competitor
from harness_leaderboard.curves import curve
from harness_leaderboard.privacy import last_name, public_id, public_settings, public_spec, public_value
from harness_leaderboard.standings import Result

_COUNTS = {
    "failed": "failed",
    "no_answer": "no answer",
    "cut_short": "reached max_tokens",
    "shots_dropped": "shots dropped",
    "passages_dropped": "passages dropped",
    "corrected": "corrected by a person",
}


def view(competitor: Competitor, board: Board) -> dict[str, object]:
    standings = [each for each in board.standings if competitor in each.results]
    results = [each.results[competitor] for each in standings]
    return {
        "competitor": competitor,
        "settings": _settings(competitor, results),
        "results": results,
        "changes": [
            (own, standing.results[own.base])
            for own, standing in zip(results, standings, strict=True)
            if own.base and own.change
        ],
        "runs": {each: _run_facts(each.run) for each in results},
        "curves": [found for each in standings if (found := curve(competitor, each, board.family))],
    }


def _run_facts(run: Run) -> dict[str, str]:
    task = run.manifest.task
    facts = {"run": public_id(run), "date": run.manifest.created[:10], "items": f"{task.n:,}"}
    if run.finished:
        facts |= {
            label: f"{count:,}" for name, label in _COUNTS.items() if (count := getattr(run.summary, name))
        }
    return facts | public_settings({"shots": task.shots or None, **task.options})


def _settings(competitor: Competitor, results: list[Result]) -> dict[str, str]:
    record, profile = competitor.record, competitor.record.profile
    styles = {each.run.summary.style for each in results if each.run.finished}
    prices = profile.prices
    settings = {
        "model": public_spec(record.spec),
        "adapter": f"{record.adapter} ({public_value(record.origin)})" if record.origin else record.adapter,
        "tuned from": public_spec(profile.base),
        "training output": last_name(profile.series),
        "step": "" if profile.step is None else f"{profile.step:,}",
        "prompt style": ", ".join(sorted(filter(None, styles))),
        **public_settings({**profile.settings, **record.additions, **competitor.variant}),
        "price of a million tokens": f"{prices.input:g} in, {prices.output:g} out" if prices else "",
    }
    return {name: each for name, each in settings.items() if each}
