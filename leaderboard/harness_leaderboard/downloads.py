"""The results as CSV and JSON, with every metric, and the overview as Markdown and LaTeX."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harness.store import write_json
from harness.tables import write_table
from harness_leaderboard import figures
from harness_leaderboard.board import Board
from harness_leaderboard.privacy import public_id, public_text
from harness_leaderboard.standings import Result

FORMAT = 1
_LATEX = {
    **{each: f"\\{each}" for each in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
    "–": "--",
    "…": r"\ldots{}",
}


def write_downloads(board: Board, folder: Path) -> None:
    results = [each for standing in board.standings for each in standing.results.values()]
    write_table(folder / "results.csv", (row for each in results for row in _rows(each)))
    write_json(folder / "results.json", {"format": FORMAT, "results": [_record(each) for each in results]})

    header, *rows = _grid(board, lambda text: re.sub(r"[\\`*_\[\]<>|&~$]|(?<=:)/", r"\\\g<0>", text))
    lines = [header, [":--", *["--:"] * len(board.standings)], *rows]
    (folder / "results.md").write_text("".join(f"| {' | '.join(row)} |\n" for row in lines), "utf-8")

    header, *rows = _grid(board, lambda text: text.translate(str.maketrans(_LATEX)))
    latex = [
        r"% Needs \usepackage{booktabs}. Each cell has the value, its 95% interval and its rank.",
        rf"\begin{{tabular}}{{l{'r' * len(board.standings)}}}",
        r"\toprule",
        rf"{' & '.join(header)} \\",
        r"\midrule",
        *(rf"{' & '.join(row)} \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    (folder / "results.tex").write_text("".join(f"{line}\n" for line in latex), "utf-8")


def _head(result: Result) -> dict[str, Any]:
    return {
        "model": str(result.competitor.name),
        "task": str(result.column.name),
        "run": public_id(result.run),
        "state": result.state,
    }


def _record(result: Result) -> dict[str, Any]:
    record: dict[str, Any] = _head(result) | {
        "primary": result.column.metric.name,
        "rank": result.rank,
        "metrics": {},
    }
    if result.run.finished:
        counts = ("n", "failed", "corrected", "tokens_in", "tokens_out", "cost", "metrics")
        record |= {name: getattr(result.run.summary, name) for name in counts}
        record["groups"] = {public_text(name): each for name, each in result.run.summary.groups.items()}
    return record


def _rows(result: Result) -> Iterator[dict[str, Any]]:
    primary = result.column.metric.name
    metrics = result.run.metrics if result.run.finished else {}
    for name in metrics or [primary]:
        estimate = asdict(metrics[name]) if metrics else dict.fromkeys(("value", "low", "high", "n"))
        yield _head(result) | {"metric": name, **estimate, "rank": result.rank if name == primary else None}


def _grid(board: Board, escape: Callable[[str], str]) -> list[list[str]]:
    header = ["Model", *(f"{each.column.name}: {each.column.metric.name}" for each in board.standings)]
    rows = [
        [str(competitor.name), *(_cell(each.results.get(competitor)) for each in board.standings)]
        for competitor in board.competitors
    ]
    return [[escape(" ".join(text.split())) for text in row] for row in (header, *rows)]


def _cell(result: Result | None) -> str:
    if result is None or result.estimate is None:
        return result.state if result else "–"
    metric, estimate = result.column.metric, result.estimate
    place = (
        f", rank {result.rank}" if result.rank else "" if result.state == "complete" else f", {result.state}"
    )
    return f"{figures.value(estimate.value, metric)} ({figures.interval(estimate, metric)}){place}"
