"""The runs whose answers are judged or rated, and the rubric that they are held to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import InputError
from harness.comparison import Contest, contest, why_incomparable
from harness.files import fingerprint
from harness.options import text_or_file
from harness.statistics import takes_labels
from harness.store import DEFAULT_RUNS, Run, RunName, find_run
from harness.store.judgements import Judgement
from harness.store.pairs import AnswerPair, pairs_of
from harness.tables import check_bytes

DEFAULT_RUBRIC = (
    "Prefer the answer that an expert in the subject would find more correct and more complete. "
    "Also weigh how useful each is to the asker, how closely it keeps to the question, how deep and "
    "detailed it is, and whether it shows insight of its own. Length by itself earns nothing."
)
_MAX_RUBRIC_BYTES = 1 << 20
_FILE_NAME = re.compile(r"[!-~]{1,250}|.{0,240}\.[A-Za-z]{1,8}")


@dataclass(frozen=True)
class RunPair:
    a: Run
    b: Run

    @property
    def folder(self) -> Path:
        """The runs folder that holds their judgements and ratings."""
        return self.a.folder.resolve().parent

    def pairs(self, limit: int | None = None) -> list[AnswerPair]:
        if not (pairs := pairs_of(self.a, self.b)):
            raise InputError(f"Runs {self.a.id} and {self.b.id} hold no answers. Name two made by `eval`.")
        kept = set(random_sample([pair.id for pair in pairs], limit))
        return [pair for pair in pairs if pair.id in kept]

    def contest(self, latest: Judgement | None = None) -> Contest:
        return contest(self.a, self.b, self.folder, latest)


def find_run_pair(a: RunName, b: RunName, runs: str | Path) -> RunPair:
    """Two runs that wrote answers to the same items. Unlike in `compare`, their scorers may differ."""
    one, other = (find_answered_run(name, runs) for name in (a, b))
    if one.id == other.id:
        raise InputError(f"Both names mean the run {one.id}. Name two different runs.")
    for run in (one, other):
        if run.summary.failed:
            raise InputError(
                f"Run {run.id} is incomplete: {run.summary.failed} of its {run.summary.n} items failed. "
                "Run its `harness eval` command again, which asks only for those."
            )
    if one.manifest.task.fingerprint != other.manifest.task.fingerprint:
        raise InputError(why_incomparable(one, other))
    return RunPair(one, other)


def find_answered_run(name: RunName, runs: str | Path) -> Run:
    """A finished run whose model wrote answers. It is read anew, in case it was scored again."""
    run = Run(find_run(name, runs).folder)
    if {"likelihood", "top_logprobs"} & set(run.summary.method.split("+")):
        raise InputError(
            f"Run {run.id} was scored by likelihood, so it wrote no answers. Use `harness compare`."
        )
    return run


def find_graded_run(name: RunName, runs: str | Path) -> Run:
    """A run whose primary metric can be checked against right-or-wrong labels."""
    run = find_answered_run(name, runs)
    usable = [each.name for each in run.summary.definitions if takes_labels(each)]
    if run.summary.primary not in usable:
        raise InputError(
            f"Run {run.id} is scored by {run.summary.primary}, which right-or-wrong labels can't correct. "
            + (
                f"Change that with `harness rescore {run.id[:10]} -T primary={usable[0]}`, or name"
                if usable
                else "Name"
            )
            + " two runs to choose between their answers."
        )
    return run


def random_sample(ids: Iterable[str], limit: int | None) -> list[str]:
    """The order depends on the ids alone, so any prefix of it is a random sample, the same in every run."""
    if limit is not None and limit < 1:
        raise InputError(f"--limit is {limit}. Give a number from 1 up.")
    return sorted(ids, key=lambda name: fingerprint(["shuffle", name]))[:limit]


def agreement(a: RunName, b: RunName, *, runs: str | Path = DEFAULT_RUNS) -> Contest:
    """Every judge's and rater's results for b against a, and their agreement with each other."""
    return find_run_pair(a, b, runs).contest()


def read_rubric(rubric: str | Path | None, encoding: str | None = None) -> str:
    """The criteria, from their text or their file. A mistyped file name must not become the criteria."""
    if rubric is None:
        return DEFAULT_RUBRIC
    text = text_or_file(Path(rubric) if _FILE_NAME.fullmatch(str(rubric)) else rubric, encoding).strip()
    if not text:
        raise InputError("The rubric is empty. Say what makes one answer better than another.")
    check_bytes(len(text.encode()), "The rubric", _MAX_RUBRIC_BYTES)
    return text
