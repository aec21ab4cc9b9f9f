"""The results as CSV and JSON, with every metric, and the overview as Markdown and LaTeX."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harness.store import write_json
from harness.tables import write_table
from harness_leaderboard import figures
from harness_leaderboard.board import Board, BoardCell
from harness_leaderboard.items import data_script
from harness_leaderboard.privacy import Redactor, public_id

FORMAT = 1
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]|(?<=:)/")
_LATEX = str.maketrans(
    {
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
)
_TASKS_ACROSS = 3
_NAME_SHARE, _GAP_SHARE = 0.27, 0.05
"""Of the line: the models' names, and the space between two columns."""
_LINE_CHARACTERS = 60
"""About how many characters fit a line of LaTeX's article class."""


def write_downloads(board: Board, site: Path, redactor: Redactor) -> None:
    folder = site / "downloads"
    cells = [each for standing in board.standings for each in standing.cells.values()]
    write_table(folder / "results.csv", (row for each in cells for row in _csv_rows(each)))
    results = [_json_record(each, redactor) for each in cells]
    write_json(folder / "results.json", {"format": FORMAT, "results": results})
    grid = _grid(board)
    (folder / "results.md").write_bytes("".join(_markdown(grid)).encode())
    (folder / "results.tex").write_bytes("".join(f"{line}\n" for line in _latex(grid)).encode())
    copies = {path.name: path.read_bytes().decode() for path in sorted(folder.iterdir())}
    name, script = data_script("data/downloads.js", copies)
    (site / name).parent.mkdir(exist_ok=True)
    (site / name).write_bytes(script)


def _head(cell: BoardCell) -> dict[str, Any]:
    return {
        "model": str(cell.row.name),
        "task": str(cell.column.name),
        "run": public_id(cell.run),
        "state": cell.state,
    }


def _json_record(cell: BoardCell, redactor: Redactor) -> dict[str, Any]:
    run = cell.run
    record = _head(cell) | {"primary": cell.column.metric.name, "metrics": {}}
    record |= {"rank": cell.rank, "worst_rank": cell.worst_rank}
    record["by_human_labels"] = cell.calibration and cell.calibration.corrected
    if run.finished:
        counts = ("n", "failed", "corrected", "tokens_in", "tokens_out", "cost", "metrics")
        record |= {name: getattr(run.summary, name) for name in counts}
        groups = {redactor.group(run, name): each for name, each in run.summary.groups.items()}
        record["groups"] = {name: groups[name] for name in sorted(groups, key=figures.natural_order)}
    return record


def _csv_rows(cell: BoardCell) -> Iterator[dict[str, Any]]:
    primary = cell.column.metric.name
    metrics = cell.run.metrics if cell.run.finished else {}
    for name in metrics or [primary]:
        estimate = asdict(metrics[name]) if metrics else dict.fromkeys(("value", "low", "high", "n"))
        rank, worst = (cell.rank, cell.worst_rank) if name == primary else (None, None)
        yield _head(cell) | {"metric": name, **estimate, "rank": rank, "worst_rank": worst}


def _grid(board: Board) -> list[list[str]]:
    header = ["Model", *(f"{each.column.name}: {each.column.metric.name}" for each in board.standings)]
    rows = [
        [str(row.name), *(_summary(each.cells.get(row)) for each in board.standings)] for row in board.rows
    ]
    return [[" ".join(text.split()) for text in row] for row in (header, *rows)]


def _summary(cell: BoardCell | None) -> str:
    if cell is None or cell.estimate is None:
        return cell.state if cell else "–"
    metric = cell.column.metric
    score = f"{figures.value(cell.estimate.value, metric)} ({figures.interval(cell.estimate, metric)})"
    if cell.calibration and (corrected := cell.calibration.corrected):
        score += f", by human labels {figures.value(corrected.value)} ({figures.interval(corrected)})"
    if cell.state != "complete":
        return f"{score}, {cell.state}" + (f": {cell.why_unranked}" if cell.state == "unranked" else "")
    if cell.rank != cell.worst_rank:
        return f"{score}, can't tell: ranks {cell.rank}–{cell.worst_rank}"
    return f"{score}, rank {cell.rank}" if cell.rank else score


def _markdown(grid: Sequence[Sequence[str]]) -> Iterator[str]:
    header, *rows = ([_MARKDOWN.sub(r"\\\g<0>", text) for text in row] for row in grid)
    for row in (header, [":--", *["--:"] * (len(header) - 1)], *rows):
        yield f"| {' | '.join(row)} |\n"


def _latex(grid: Sequence[Sequence[str]]) -> Iterator[str]:
    """A table for every three tasks, one below the other, so that any number of them fit the line."""
    yield r"% Needs \usepackage{booktabs}. Each cell has the score, its 95% confidence interval and its rank."
    for first in range(1, len(grid[0]), _TASKS_ACROSS):
        block = [[row[0], *row[first : first + _TASKS_ACROSS]] for row in grid]
        tasks = len(block[0]) - 1
        names = _NAME_SHARE + _GAP_SHARE * (_TASKS_ACROSS - tasks)
        shares = [names, *[(1 - names) / tasks - _GAP_SHARE] * tasks]
        header, *rows = (rf"{' & '.join(map(_latex_cell, row, shares))} \\" for row in block)
        yield from [r"\par\medskip"] if first > 1 else []
        yield from (
            rf"\noindent\begin{{tabular}}{{@{{}}l{'l' * tasks}@{{}}}}",
            r"\toprule",
            header,
            r"\midrule",
        )
        yield from (*rows, r"\bottomrule", r"\end{tabular}")


def _latex_cell(text: str, share: float) -> str:
    """Text that could be wider than its share of the line is wrapped, within a word if need be."""
    room = int(share * _LINE_CHARACTERS)
    if _width(text) <= room:
        return text.translate(_LATEX)
    words = (
        r"\allowbreak{}".join(piece.translate(_LATEX) for piece in _pieces(word, room))
        for word in text.split(" ")
    )
    return rf"\parbox[t]{{{share:.2f}\linewidth}}{{\raggedright {' '.join(words)}\strut}}"


def _pieces(word: str, room: int) -> Iterator[str]:
    for piece in re.split(r"(?<=[/_:=–-])", word) if _width(word) > room else [word]:
        yield from piece if _width(piece) > room else [piece]


def _width(text: str) -> float:
    """In average characters. Capitals and Chinese are up to twice as wide, and punctuation is narrow."""
    wide, narrow = re.findall(r"[A-Zmw%@&#\u2e80-\uffff]", text), re.findall(r"[.,:()]", text)
    return len(text) + 0.8 * len(wide) - 0.4 * len(narrow)
