"""Ratings that were made elsewhere: a table of id, rater, and winner or correct."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness import InputError, Row, Run, Table
from harness.comparison import Calibration, Contest, calibrate, contest
from harness.errors import unknown
from harness.store import DEFAULT_RUNS, RunName
from harness.store.pairs import Winner
from harness.store.ratings import (
    HumanLabel,
    Rating,
    add_ratings,
    answer_fingerprint,
    labels_path,
    rating_key,
    ratings_path,
    read_ratings,
)
from harness_plugins.judging.run_pair import find_graded_run, find_run_pair
from harness_plugins.judging.session import rater_name

log = logging.getLogger(__name__)

_SYNONYMS = {
    "id": ("item", "pair", "pair_id"),
    "rater": ("annotator", "judge", "reviewer", "rater_id", "annotator_id", "user", "评分人", "标注人"),
    "winner": ("preference", "preferred", "choice", "verdict", "vote", "better", "rating", "胜者"),
    "correct": ("label", "human_label", "is_correct", "right", "verdict", "rating", "正确"),
}
_MARKS = {
    **dict.fromkeys(("right", "correct", "true", "yes", "y", "1", "1.0", "对", "正确", "是"), True),
    **dict.fromkeys(("wrong", "incorrect", "false", "no", "n", "0", "0.0", "错", "错误", "否"), False),
}
_MAX_RATERS = 1000
_TIES = ("tie", "draw", "equal", "same", "both", "neither", "=", "tie (bothbad)", "both bad", "平局", "平")


def import_ratings(
    table: str | Path | Table,
    *run: RunName,
    sides: Sequence[str] = (),
    rater: str | None = None,
    encoding: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
) -> Contest | Calibration | None:
    """Store a table's ratings, all or none: preferences for two runs or no runs, or labels for one run.

    Args:
        sides: What the table calls the first and the second side.
        rater: Whose ratings they are, where the table doesn't say. By default the file's name.
    """
    if len(run) > 2:
        raise InputError("Name the one or two runs that were rated, or none if their answers are not here.")
    if sides and len(run) == 1:
        raise InputError("--sides names the two sides of a preference. Name two runs, or leave it out.")
    if sides and len(set(map(_folded, sides)) - {"", *_TIES}) != 2:
        raise InputError("--sides takes two different names, as in --sides base tuned.")
    table = table if isinstance(table, Table) else Table(table, encoding=encoding, mapping_flag=None)
    rater = rater or Path(table.source).stem
    if len(run) == 1:
        return _import_labels(_rated_rows(table, "correct"), find_graded_run(run[0], runs), rater)
    rows = _rated_rows(table, "winner")
    compared = find_run_pair(run[0], run[1], runs) if run else None
    if compared:
        a, b, folder = compared.a.id, compared.b.id, compared.folder
        shown = {pair.id: pair.shown for pair in compared.pairs()}
        names = [(a, b), (compared.a.model, compared.b.model), ("a", "b"), ("model_a", "model_b")]
    else:
        a, b = [_folded(side) for side in sides] or _two_sides(rows)
        folder, shown, names = Path(runs), {row.id: "" for row in rows}, [(a, b)]
    meanings = _meanings([sides] if sides else names)

    ratings: dict[tuple[str, str, str], tuple[Rating, Row]] = {}
    for row in rows:
        if row.id not in shown:
            raise InputError(
                f'{row.where} has the id "{row.id[:60]}", which is no item of these runs. '
                "Use their ids, or leave the runs out to import ratings of other answers."
            )
        who = rater_name(row.text("rater") or rater)
        rating = Rating(a, b, row.id, who, _winner(row, meanings), shown[row.id])
        earlier, place = ratings.setdefault(rating_key(rating), (rating, row))
        if earlier.winner != rating.winner:
            raise _contradiction(row, place, who)
    _store(ratings_path(folder, a, b), [rating for rating, _ in ratings.values()])
    return compared.contest() if compared else contest(a, b, folder)


def _import_labels(rows: Sequence[Row], run: Run, rater: str) -> Calibration | None:
    answers = {item.id: answer_fingerprint(item) for item in run.items() if item.output is not None}
    labels: dict[tuple[str, str, str], tuple[HumanLabel, Row]] = {}
    for row in rows:
        if row.id not in answers:
            raise InputError(
                f'{row.where} has the id "{row.id[:60]}", which this run did not answer. Use its ids.'
            )
        if (mark := _folded(row.text("correct"))) not in _MARKS:
            raise InputError(f'{row.where} has "{mark[:60]}" under "correct". Write right or wrong.')
        label = HumanLabel(row.id, rater_name(row.text("rater") or rater), _MARKS[mark], answers[row.id])
        earlier, place = labels.setdefault(rating_key(label), (label, row))
        if earlier.correct != label.correct:
            raise _contradiction(row, place, label.rater)
    add_ratings(labels_path(run), [label for label, _ in labels.values()])
    log.info(
        "Imported %d labels. They correct the score only if their items were drawn at random.", len(labels)
    )
    return calibrate(run)


def _contradiction(row: Row, other: Row, rater: str) -> InputError:
    return InputError(
        f"{row.where} and {other.where} give {rater} two verdicts on one item. "
        "Keep one, or tell the raters apart in a column named rater."
    )


def _rated_rows(table: Table, verdict: str) -> list[Row]:
    named = ["rater"] if table.column("rater", _SYNONYMS["rater"]) else []
    rows = table.rows(
        "id",
        verdict,
        *named,
        optional=[] if named else ["rater"],
        may_be_blank=[verdict],
        synonyms={name: _SYNONYMS[name] for name in ("id", "rater", verdict)},
        repeated_ids=True,
    )
    if not (rated := [row for row in rows if row.has(verdict)]):
        raise InputError(f"{table.source} has no {verdict} in any row. Fill that column in.")
    if blank := [row for row in rows if not row.has(verdict)]:
        log.warning("Rows with no %s are left out: %d, the first at %s.", verdict, len(blank), blank[0].where)
    return rated


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".。").strip()


def _label(row: Row) -> str:
    return _folded(row.text("winner"))


def _two_sides(rows: Sequence[Row]) -> list[str]:
    counts = Counter(label for label in map(_label, rows) if label not in _TIES)
    if len(counts) < 2:
        raise InputError("The table's winners don't name two sides. Name them, as in --sides base tuned.")
    return sorted(label for label, _ in counts.most_common(2))


def _meanings(names: Sequence[Sequence[str]]) -> dict[str, set[Winner]]:
    meanings: dict[str, set[Winner]] = defaultdict(set)
    for first, second in names:
        meanings[_folded(first)].add("a")
        meanings[_folded(second)].add("b")
    for label in _TIES:
        meanings[label].add("tie")
    return dict(meanings)


def _winner(row: Row, meanings: Mapping[str, set[Winner]]) -> Winner:
    label, advice = _label(row), "Name the two sides as the table does, as in --sides base tuned."
    if label not in meanings:
        error = unknown("winner", label[:60], set(meanings) - set(_TIES[1:]))
        raise InputError(f"{row.where}: {error} If it names a side, give both with --sides.")
    if len(meanings[label]) > 1:
        raise InputError(f'{row.where}: "{label}" could mean either run. {advice}')
    return next(iter(meanings[label]))


def _store(path: Path, ratings: Sequence[Rating]) -> None:
    def favourite(rating: Rating) -> str | None:
        return {"a": rating.a, "b": rating.b}.get(rating.winner or "")

    earlier = read_ratings(path)
    if len({rating.rater.casefold() for rating in (*earlier, *ratings)}) > _MAX_RATERS:
        raise InputError(
            f"That makes more than the limit of {_MAX_RATERS:,} raters, of whom each two are compared. "
            "Check the rater column, or keep those who rated most."
        )
    stored = {rating_key(rating): favourite(rating) for rating in earlier}
    new = [
        each
        for each in ratings
        if rating_key(each) not in stored or stored[rating_key(each)] != favourite(each)
    ]
    add_ratings(path, new)
    replaced = sum(rating_key(each) in stored for each in new)
    log.info(
        "Imported %d ratings: %d new, %d in place of earlier ones.",
        len(ratings),
        len(new) - replaced,
        replaced,
    )
