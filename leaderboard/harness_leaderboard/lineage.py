"""Which competitor another was made from, and which are checkpoints of one training."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from harness.errors import unknown
from harness.files import fingerprint
from harness_leaderboard.columns import Column
from harness_leaderboard.competitors import Competitor
from harness_leaderboard.privacy import last_name


class Family:
    def __init__(self, competitors: Sequence[Competitor], default_base: str | None = None) -> None:
        self._by_place: dict[str, list[Competitor]] = defaultdict(list)
        self._by_series: dict[str, list[Competitor]] = defaultdict(list)
        for each in competitors:
            self._by_place[_place(each.record.spec)].append(each)
            if each.record.profile.series and each.record.profile.step is not None:
                self._by_series[_series(each)].append(each)
        self._default = [
            each
            for each in (competitors if default_base else ())
            if default_base in (each.record.spec, each.record.name, each.name.text, str(each.name))
        ]
        if default_base and not self._default:
            raise unknown("model", default_base, (str(each.name) for each in competitors), "--base")

    @property
    def series(self) -> Collection[Sequence[Competitor]]:
        return self._by_series.values()

    @cached_property
    def checkpoints_only(self) -> set[Competitor]:
        """Those that lie inside a training's output folder, and are not the output itself."""
        return {each for series in self.series for each in series if not _is_output(each)}

    def parent(self, competitor: Competitor, column: Column) -> Competitor | None:
        """The model that it was tuned from, if that has a complete run in the column."""
        base = competitor.record.profile.base
        return _likest(competitor, column, self._by_place.get(_place(base), ())) if base else None

    def base(self, competitor: Competitor, column: Column) -> Competitor | None:
        """Its parent; else itself without its additions, such as retrieval; else the user's choice."""
        plain = [
            each
            for each in self._by_place[_place(competitor.record.spec)]
            if competitor.additions
            and not each.additions
            and each.record.fingerprint == competitor.record.fingerprint
        ]
        return (
            self.parent(competitor, column)
            or _likest(competitor, column, plain)
            or (None if competitor in self._default else _likest(competitor, column, self._default))
        )

    def checkpoints(self, competitor: Competitor) -> Sequence[Competitor]:
        """All of its series, itself included."""
        return self._by_series.get(_series(competitor), ())


def _likest(competitor: Competitor, column: Column, candidates: Iterable[Competitor]) -> Competitor | None:
    """Where the base ran in several ways, the way in which only the tuning differs."""

    def likeness(other: Competitor) -> tuple[object, ...]:
        settings = competitor.record.profile.settings
        return (
            other.additions == competitor.additions,
            not other.additions,
            other.variant == competitor.variant,
            not other.variant,
            sum(settings.get(name) == value for name, value in other.record.profile.settings.items()),
            other.runs[column].manifest.created,
        )

    usable = [each for each in candidates if column in each.runs and each.runs[column].complete]
    return max((each for each in usable if each is not competitor), key=likeness, default=None)


def _place(spec: str) -> str:
    """Equal for the ways of writing one folder, whichever adapter runs it."""
    return os.path.realpath(spec.removeprefix("vllm:").removeprefix("hf:"))


def _is_output(competitor: Competitor) -> bool:
    return not last_name(competitor.record.spec).startswith("checkpoint-")


def _series(competitor: Competitor) -> str:
    record = competitor.record
    folder = Path(_place(record.spec))
    output = folder if _is_output(competitor) else folder.parent
    return fingerprint([str(output), record.profile.settings, competitor.additions, competitor.variant])
