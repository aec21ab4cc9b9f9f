"""What judges and raters made of pairs of runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.comparison import Contest, contests
from harness_leaderboard.board import Board
from harness_leaderboard.competitors import model_name
from harness_leaderboard.naming import Description, tell_apart
from harness_leaderboard.privacy import public_spec, public_text, public_value
from harness_leaderboard.reading import readable
from harness_leaderboard.standings import Result


@dataclass(frozen=True)
class Match:
    """A contest, with the names under which it is published."""

    contest: Contest
    task: str
    a: str
    b: str
    results: Sequence[Result]
    """Both runs' places on the leaderboard, if they share a column; else none."""
    names: Mapping[str, str]
    """Of its judges and raters."""


def matches(folders: Sequence[Path], board: Board) -> list[Match]:
    """A contest that several folders hold alike is shown once."""
    found: list[Contest] = []
    for stored in readable(lambda folder: contests(folder, board.runs.values()), folders):
        found += [each for each in stored if each not in found]
    return [_match(each, board) for each in found]


def _match(contest: Contest, board: Board) -> Match:
    results = [board.results[side] for side in (contest.a, contest.b) if side in board.results]
    paired = len(results) == 2 and results[0].column is results[1].column
    speakers = {each.name: public_spec(each.name) for each in contest.judges}
    speakers |= {each.name: public_text(each.name) for each in (*contest.raters, contest.panel) if each}
    names = tell_apart([Description(text, name, {}) for name, text in speakers.items()])
    return Match(
        contest,
        str(results[0].column.name) if paired else public_value(contest.task),
        _side(contest.a, board),
        _side(contest.b, board),
        results if paired else [],
        dict(zip(speakers, map(str, names), strict=True)),
    )


def _side(name: str, board: Board) -> str:
    if name in board.results:
        return str(board.results[name].competitor.name)
    return model_name(board.runs[name].manifest.model) if name in board.runs else public_value(name)
