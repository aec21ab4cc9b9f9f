"""`--until-verdict` with a margin, between two equal models that take no time."""

from collections.abc import Iterator

from benchmarks.case import Case
from benchmarks.free_model import PLUGIN, questions
from benchmarks.ours import time_eval
from benchmarks.results import Result


def measure(case: Case) -> Iterator[Result]:
    """The margin is too narrow to be shown, so every round runs."""
    count = case.count(2000)
    task, models = case.task("gate", "short_qa", questions(count, case.seed)), ["free:old", "free:new"]
    ours = time_eval(case, "gate", task, models, plugin=PLUGIN, until_verdict=True, margin=0.001)
    used = max(run.summary.n for run in ours.runs().values())
    yield Result("gate", count, ours.outside_model(), notes=[f"{used:,} items used"])
