"""Printing, for every command. Text is never read as markup."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any, TextIO

import msgspec

from harness.metrics import Estimate, Metric

_UNWRAPPED = 400
# Control characters, the overrides and isolates of text direction, and halves of surrogate pairs.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_results: ContextVar[TextIO] = ContextVar("results")


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it can't steer a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


@contextmanager
def only_results() -> Iterator[None]:
    """Keep stdout for this module's functions. Whatever a library or a plugin prints is a message."""
    token = _results.set(results_stream())
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _results.reset(token)


def results_stream() -> TextIO:
    return _results.get(sys.stdout)


def print_json(value: Any) -> None:
    text = msgspec.json.format(msgspec.json.encode(value, enc_hook=str), indent=2).decode()
    # JSON allows these characters as they are, and a terminal would act on them.
    print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text), file=results_stream())


def print_line(text: str = "") -> None:
    print(printable(text), file=results_stream())


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(_cell(cell))) for cell in row))
    stream = results_stream()
    console = Console(file=stream, width=None if stream.isatty() else _UNWRAPPED, highlight=False)
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)
    console.print()


def format_value(value: float, metric: Metric) -> str:
    if metric.is_rate:
        return f"{value:.1%}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def format_interval(estimate: Estimate, metric: Metric) -> str:
    if estimate.low is None or estimate.high is None:
        return "too few items" if metric.per_item and estimate.n < 2 else "none"
    return f"{format_value(estimate.low, metric)} to {format_value(estimate.high, metric)}"


def format_difference(difference: float, metric: Metric) -> str:
    """Never rounded to 0, which an interval's end must be seen to differ from."""
    shown = format_value(abs(difference), metric)
    if difference and shown == "0.0%":
        shown = f"{100 * abs(difference):.1g}%"
    return f"{'-' if difference < 0 else '+' if difference else ''}{shown}"


def format_p(p: float) -> str:
    """Rounded, but never up to the 0.05 that would deny its verdict."""
    return f"{min(p, 0.0499) if p < 0.05 else p:.3g}"


def _cell(cell: object) -> str:
    return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
