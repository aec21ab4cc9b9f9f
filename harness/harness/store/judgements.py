"""A model's verdicts on two runs' answers: one file for each judge, under `judgements` in the runs folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.store.jsonfiles import read_json, write_json
from harness.store.pairs import Winner

FORMAT = 1


@dataclass(frozen=True, slots=True)
class OrderVerdict:
    """The judge's verdict on a pair shown in one order."""

    winner: Winner | None
    """None where the verdict can't be read, or the request failed."""
    reply: str = ""
    error: str | None = None


@dataclass(frozen=True, slots=True)
class PairVerdict:
    """The verdicts on one pair in both orders. Identical answers skip the judge, and tie."""

    item: str
    shown: str
    """The `AnswerPair.shown` that it belongs to."""
    a_first: OrderVerdict | None = None
    b_first: OrderVerdict | None = None

    @property
    def error(self) -> str | None:
        errors = (each.error for each in (self.a_first, self.b_first) if each and each.error is not None)
        return next(errors, None)

    @property
    def winner(self) -> Winner | None:
        """A judge that changes its mind gives a tie. None unless both verdicts were read."""
        if self.a_first is None or self.b_first is None:
            return "tie"
        one, other = self.a_first.winner, self.b_first.winner
        if one is None or other is None:
            return None
        return one if one == other else "tie"


@dataclass(frozen=True)
class Judgement:
    id: str
    a: str
    b: str
    """Run ids."""
    judge: str
    """The judge's spec. It may be a local path."""
    method: str
    """How verdicts were read: "reply" or "likelihood"."""
    rubric: str
    rulings: Sequence[PairVerdict]
    created: str
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    notes: Sequence[str] = ()
    format: int = FORMAT


def judgement_path(runs: str | Path, name: str) -> Path:
    return Path(runs) / "judgements" / f"{name}.json"


def write_judgement(runs: str | Path, judgement: Judgement) -> None:
    write_json(judgement_path(runs, judgement.id), judgement)


def read_judgements(runs: str | Path) -> list[Judgement]:
    """Every judgement in a runs folder, oldest first."""
    found = (read_json(path, Judgement, FORMAT) for path in Path(runs).glob("judgements/*.json"))
    return sorted(found, key=lambda each: (each.created, each.id))
