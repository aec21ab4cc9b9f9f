"""Everything that judges and raters have said about two runs' present answers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path

from harness.statistics.preferences import Agreement, Choice, Opinion, agreement, majority, opinion
from harness.store.judgements import Judgement, PairVerdict, read_judgements
from harness.store.pairs import OPPOSITE, AnswerPair, pairs_of
from harness.store.ratings import Rating, ratings_path, ratings_paths, read_ratings
from harness.store.run import Run, list_runs

PANEL = "Majority of raters"


@dataclass(frozen=True)
class Contest:
    """Every opinion in it is of b against a."""

    a: str
    b: str
    """Run ids, or the names of the sides of ratings that were imported without runs."""
    task: str
    """Empty without runs."""
    judges: Sequence[Opinion]
    raters: Sequence[Opinion]
    panel: Opinion | None
    """The raters' majority, where there are several."""
    agreements: Sequence[Agreement]


def contests(
    folders: str | Path | Sequence[str | Path],
    runs: Iterable[Run] | None = None,
    baselines: Collection[tuple[str, str]] = (),
) -> list[Contest]:
    """One for each two runs, from all that these runs folders hold.

    Args:
        runs: The runs whose contests are wanted; by default the folders' own.
        baselines: Pairs of run ids, the baseline first. Other runs stand as they were last named.
    """
    folders = [folders] if isinstance(folders, str | Path) else folders
    stored = sorted((each for folder in folders for each in read_judgements(folder)), key=lambda j: j.created)
    judgements: dict[frozenset[str], dict[str, Judgement]] = defaultdict(dict)
    for judgement in stored:
        judgements[frozenset((judgement.a, judgement.b))][judgement.id] = judgement
    # Where one log is a copy of another that has grown since, the longer one has the last word.
    logs = defaultdict(list)
    for path in sorted(
        (p for folder in folders for p in ratings_paths(folder)), key=lambda p: p.stat().st_size
    ):
        logs[path.name].append(path)
    merged = (read_ratings(*logs[name]) for name in sorted(logs))
    ratings = {frozenset((log[0].a, log[0].b)): log for log in merged if log}
    runs = (run for folder in folders for run in list_runs(folder)) if runs is None else runs
    by_id = {run.id: run for run in runs if run.finished}
    found = []
    for sides in dict.fromkeys([*judgements, *ratings]):
        judged, rated = list(judgements[sides].values()), ratings.get(sides, [])
        last = (judged or rated)[-1]
        a, b = (last.b, last.a) if (last.b, last.a) in baselines else (last.a, last.b)
        if sides <= by_id.keys():
            found.append(_contest(by_id[a], by_id[b], judged, rated))
        elif rated and not rated[0].shown:
            found.append(_contest(a, b, [], rated))
    return found


def contest(a: Run | str, b: Run | str, folder: str | Path, latest: Judgement | None = None) -> Contest:
    """That of two runs, or of two named sides. `latest` takes the place of the stored one with its id."""
    sides = _name(a), _name(b)
    judged = {each.id: each for each in read_judgements(folder) if {each.a, each.b} == set(sides)}
    if latest:
        judged[latest.id] = latest
    return _contest(a, b, list(judged.values()), read_ratings(ratings_path(folder, *sides)))


def _name(side: Run | str) -> str:
    return side.id if isinstance(side, Run) else side


def _contest(a: Run | str, b: Run | str, judged: Sequence[Judgement], rated: Sequence[Rating]) -> Contest:
    task, pairs = "", {}
    if isinstance(a, Run) and isinstance(b, Run):
        task, pairs = a.task, {pair.id: pair for pair in pairs_of(a, b)}
    uses = Counter(each.judge for each in judged)
    judges = [
        _of_judge(each.judge + (f" ({each.id})" if uses[each.judge] > 1 else ""), each, _name(a), pairs)
        for each in judged
    ]
    by_rater = defaultdict(list)
    for rating in rated:
        by_rater[rating.rater.casefold()].append(rating)
    raters = [_of_rater(by_rater[name], _name(a), pairs) for name in sorted(by_rater)]
    panel = opinion(PANEL, majority(raters), pairs) if len(raters) > 1 else None
    people = [*raters, panel] if panel else raters
    couples = [*combinations(raters, 2), *product(people, judges), *combinations(judges, 2)]
    agreements = [found for couple in couples if (found := agreement(*couple))]
    return Contest(_name(a), _name(b), task, judges, raters, panel, agreements)


def _is_current(verdict: PairVerdict | Rating, pairs: Mapping[str, AnswerPair]) -> bool:
    return verdict.shown == (pairs[verdict.item].shown if verdict.item in pairs else "")


def _of_judge(name: str, judgement: Judgement, a: str, pairs: Mapping[str, AnswerPair]) -> Opinion:
    current = [each for each in judgement.rulings if _is_current(each, pairs)]
    choices, changed_mind = [], 0
    for pair in current:
        if pair.winner is None:
            continue
        orders = {"a": pair.a_first, "b": pair.b_first}
        winners = {first: verdict.winner for first, verdict in orders.items() if verdict}
        changed_mind += len(set(winners.values())) > 1
        first_won = [winner == first for first, winner in winners.items() if winner != "tie"]
        choices.append(
            Choice(pair.item, pair.winner if judgement.a == a else OPPOSITE[pair.winner], first_won)
        )
    failed = sum(each.error is not None for each in current)
    return replace(
        opinion(name, choices, pairs),
        stale=len(judgement.rulings) - len(current),
        unreadable=len(current) - len(choices) - failed,
        failed=failed,
        changed_mind=changed_mind,
        method=judgement.method,
        judgement=judgement.id,
    )


def _of_rater(ratings: Sequence[Rating], a: str, pairs: Mapping[str, AnswerPair]) -> Opinion:
    choices = [
        Choice(
            each.item,
            each.winner if each.a == a else OPPOSITE[each.winner],
            [each.winner == each.first] if each.first and each.winner != "tie" else [],
        )
        for each in ratings
        if each.winner and _is_current(each, pairs)
    ]
    stale = len({each.item for each in ratings}) - len(choices)
    return replace(opinion(ratings[0].rater, choices, pairs), stale=stale)
