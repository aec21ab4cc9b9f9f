"""A metric over the checkpoints of one training."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from harness import Estimate
from harness_leaderboard.board import Standing
from harness_leaderboard.figures import Axis
from harness_leaderboard.rows import BoardRow, Relations


@dataclass(frozen=True)
class CurvePoint:
    step: int
    estimate: Estimate
    row: BoardRow


@dataclass(frozen=True)
class CheckpointCurve:
    series: str
    standing: Standing
    points: Sequence[CurvePoint]
    across: Axis
    up: Axis

    @property
    def line(self) -> str:
        return self._path([(each.step, each.estimate.value) for each in self.points])

    @property
    def band(self) -> str:
        lows = [(each.step, each.estimate.low) for each in self.points]
        return self._path([*lows, *((each.step, each.estimate.high) for each in reversed(self.points))])

    def _path(self, corners: Sequence[tuple[int, float | None]]) -> str:
        return " ".join(f"{self.across.at(x)},{100 - self.up.at(y):.2f}" for x, y in corners if y is not None)


def curve(row: BoardRow, standing: Standing, relations: Relations) -> CheckpointCurve | None:
    """Over the complete runs of its training, from its parent at step 0. None with fewer than two points."""
    column = standing.column
    complete = {each for each, cell in standing.cells.items() if cell.state in ("complete", "imported")}
    members = [each for each in relations.checkpoints(row) if each in complete]
    # Where a step was trained again, its latest weights stand.
    members.sort(key=lambda each: each.runs[column].manifest.created)
    steps = {each.model.profile.step or 0: each for each in members}
    if steps and (parent := relations.parent(row, column)) and parent in complete:
        steps.setdefault(0, parent)
    points = [
        CurvePoint(step, estimate, each)
        for step, each in sorted(steps.items())
        if (estimate := standing.cells[each].estimate)
    ]
    if len(points) < 2:
        return None
    # Steps are whole numbers, so the axis is never so short that its ticks are not.
    across = Axis.over([0, 4, points[-1].step])
    up = Axis.around(each.estimate for each in points)
    # One training has a curve for each way in which it was run, such as with and without RAG.
    name = re.sub(r"/checkpoint-\d+", "", str(points[-1].row.name), count=1)
    return CheckpointCurve(name, standing, points, across, up)
