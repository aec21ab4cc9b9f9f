"""A run as a DataFrame, and as a notebook shows it."""

from html import escape
from typing import TYPE_CHECKING, Any

from harness.errors import InputError
from harness.metrics import NO_ANSWER
from harness.terminal import format_interval, format_value

if TYPE_CHECKING:
    from harness.store.run import Run

_ALWAYS = ("id", "question", "output", "expected")
_WHERE_FILLED = ("reasoning", "tool_calls", "passages", "group", "finish")


def data_frame(run: "Run") -> Any:
    try:
        import pandas
    except ImportError:
        raise InputError("to_pandas needs pandas. Install it with: pip install pandas") from None

    items = run.items()
    filled = [name for name in _WHERE_FILLED if any(getattr(item, name) for item in items)]
    columns = {
        name: [getattr(item, name) for item in items] for name in (*_ALWAYS, *filled, "reason", "error")
    }
    # A failed item has no score, which pandas shows as NaN.
    for metric in dict.fromkeys(name for item in items for name in item.scores):
        columns[f"{metric}_score" if metric in columns else metric] = [
            item.scores.get(metric) for item in items
        ]
    return pandas.DataFrame(columns)


def as_text(run: "Run") -> str:
    scores = "; ".join(f"{name} {value} ({interval})" for name, value, interval, _ in _metric_rows(run))
    return f"<Run {run.id[:10]}: {_title(run)}{': ' if scores else ''}{scores}>"


def as_html(run: "Run") -> str:
    def row(tag: str, cells: tuple[str, ...]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    header = row("th", ("Metric", "Value", "95% confidence interval", "Items"))
    body = "".join(row("td", cells) for cells in _metric_rows(run))
    return (
        f"<table><caption>{escape(_title(run))} (run {escape(run.id[:10])})</caption>{header}{body}</table>"
    )


def _title(run: "Run") -> str:
    if not run.finished:
        state = ", not finished"
    else:
        state = (
            f", {run.summary.failed} items failed"
            if run.summary.failed
            else ", stopped early" * run.stopped_early
        )
    return f"{run.model} on {run.task}{state}"


def _metric_rows(run: "Run") -> list[tuple[str, str, str, str]]:
    return [
        (metric.name, format_value(found.value, metric), format_interval(found, metric), f"{found.n:,}")
        for metric in (run.summary.definitions if run.finished else ())
        if (found := run.metrics[metric.name]).value or metric.name != NO_ANSWER.name
    ]
