"""The two runs that are set against each other, and the rubric that they are held to."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import InputError, Run, find_run
from harness.comparison import Contest, contest, obstacle
from harness.store import DEFAULT_RUNS, RunName
from harness.store.judgements import Judgement
from harness.store.pairs import Pair, pairs_of
from harness.tables import read_text

DEFAULT_RUBRIC = (
    "Prefer the answer that an expert in the subject would find more correct and more complete. "
    "Also weigh how useful each is to the asker, how closely it keeps to the question, how deep and "
    "detailed it is, and whether it shows insight of its own. Length by itself earns nothing."
)
_MAX_RUBRIC_BYTES = 1 << 20
_FILE_NAME = re.compile(r"[!-~]{1,250}|.{0,240}\.[A-Za-z]{1,8}")


@dataclass(frozen=True)
class Rivals:
    a: Run
    b: Run

    @property
    def folder(self) -> Path:
        """The runs folder that holds what is said about them."""
        return self.a.folder.resolve().parent

    def pairs(self, limit: int | None = None) -> list[Pair]:
        if limit is not None and limit < 1:
            raise InputError(f"--limit is {limit}. Give a number from 1 up.")
        if not (pairs := pairs_of(self.a, self.b)):
            raise InputError(f"Runs {self.a.id} and {self.b.id} hold no answers. Name two made by `eval`.")
        return pairs[:limit]

    def contest(self, latest: Judgement | None = None) -> Contest:
        return contest(self.a, self.b, self.folder, latest)


def find_rivals(a: RunName, b: RunName, runs: str | Path) -> Rivals:
    """Two runs that wrote answers to the same items. Unlike in `compare`, their scorers may differ."""
    one, other = (Run(find_run(name, runs).folder) for name in (a, b))
    if one.id == other.id:
        raise InputError(f"Both names mean the run {one.id}. Name two different runs.")
    if not (one.complete and other.complete) or (
        one.manifest.task.fingerprint != other.manifest.task.fingerprint
    ):
        raise InputError(obstacle(one, other))
    for run in (one, other):
        if {"likelihood", "top_logprobs"} & set(run.summary.method.split("+")):
            raise InputError(
                f"Run {run.id} was scored by likelihood, so it wrote no answers. Use `harness compare`."
            )
    return Rivals(one, other)


def agreement(a: RunName, b: RunName, *, runs: str | Path = DEFAULT_RUNS) -> Contest:
    """What every judge and rater makes of b against a, and how far they agree with each other."""
    return find_rivals(a, b, runs).contest()


def read_rubric(rubric: str | Path | None) -> str:
    """The criteria, from their text or their file. A mistyped file name must not become the criteria."""
    if rubric is None:
        return DEFAULT_RUBRIC
    is_file = isinstance(rubric, Path) or _FILE_NAME.fullmatch(rubric)
    if is_file and not Path(rubric).is_file():
        raise InputError(f'There is no file "{rubric}". Give --rubric a text file, or a sentence in quotes.')
    if not (text := (read_text(rubric, _MAX_RUBRIC_BYTES) if is_file else str(rubric)).strip()):
        raise InputError("The rubric is empty. Say what makes one answer better than another.")
    return text
