"""Numbers as the site writes them, and their places on a chart."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from harness import Comparison, Estimate, Metric
from harness.terminal import format_difference, format_p, format_value

RATE = Metric("rate")


def value(number: float, metric: Metric = RATE) -> str:
    return format_value(number, metric).replace("-", "−")


def interval(estimate: Estimate, metric: Metric = RATE) -> str:
    if estimate.low is None or estimate.high is None:
        return "no interval"
    low, high = value(estimate.low, metric).rstrip("%"), value(estimate.high, metric).rstrip("%")
    return f"{low} to {high}" if estimate.low < 0 else f"{low}–{high}"


def difference(number: float, metric: Metric) -> str:
    """A difference between rates is in percentage points."""
    return format_difference(number, metric).replace("-", "−").rstrip("%")


def difference_interval(change: Comparison) -> str:
    if change.low is None or change.high is None:
        return "no interval"
    return f"{difference(change.low, change.definition)} to {difference(change.high, change.definition)}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {format_p(p)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def natural_order(text: str) -> list[str | int]:
    """A sort key that puts "Group 2" before "Group 10"."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d{1,18})", text))]


def cell(content: object) -> str:
    """A cell of a scorer's or a study's own table."""
    if isinstance(content, float):
        return value(content, Metric("number", bounds=(None, None)))
    return "" if content is None else f"{content:,}" if isinstance(content, int) else str(content)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def over(cls, numbers: Iterable[float | None]) -> "Axis":
        """From one round number to another, in about four steps."""
        known = [each for each in numbers if each is not None and math.isfinite(each)] or [0.0]
        low, high = min(known), max(known)
        rough = ((high - low) or abs(high) or 1) / 5
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= rough)
        first = math.floor(low / step + 1e-9)
        return cls(first * step, max(first + 1, math.ceil(high / step - 1e-9)) * step, step)

    @classmethod
    def around(cls, estimates: Iterable[Estimate | None]) -> "Axis":
        return cls.over(end for each in estimates if each for end in (each.value, each.low, each.high))

    def at(self, number: float) -> float:
        """How far along it a number lies, in percent."""
        return round(100 * min(1, max(0, (number - self.low) / (self.high - self.low))), 2)

    def ticks(self, metric: Metric | None = None) -> list[tuple[float, str]]:
        scale, sign = (100, "%") if metric and metric.is_rate else (1, "")
        first, last = round(self.low / self.step), round(self.high / self.step)
        return [
            (self.at(each * self.step), f"{each * self.step * scale:,.8g}{sign}".replace("-", "−"))
            for each in range(first, last + 1)
        ]
