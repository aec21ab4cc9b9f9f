"""lineage.json: where a trained model comes from. It is written last, so a folder that has it is whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.files import digest
from harness.store.jsonfiles import read_json, write_json

FORMAT = 1
LINEAGE = "lineage.json"


@dataclass(frozen=True)
class Parent:
    """The model that training started from. A LoRA is right only on top of exactly these weights."""

    spec: str
    """A hub name, or an absolute path."""
    weights: Mapping[str, str]
    """The SHA-256 of each of its weight files, by name."""
    relative: str = ""
    """The way to it from the folder that holds the lineage, for when both have moved."""
    revision: str | None = None
    """The hub's commit."""

    def is_in(self, folder: Path) -> bool:
        return all(
            (folder / name).is_file() and digest(folder / name) == expected
            for name, expected in self.weights.items()
        )


@dataclass(frozen=True)
class DataRecord:
    role: str
    """Such as "data", "replay" or "held_out"."""
    sources: Sequence[str]
    rows: int
    fingerprint: str


@dataclass(frozen=True)
class Lineage:
    method: str
    parent: Parent
    data: Sequence[DataRecord]
    settings: Mapping[str, Any]
    """As they were asked for. Null stands for a default that depends on the data or the machine."""
    seed: int
    fingerprint: str
    """Equal for an output and its checkpoints, and for any training with the same inputs and settings."""
    series: str
    """The name of the output's folder."""
    step: int = 0
    """The step that these weights are from. Where the best checkpoint is chosen, it may not be the last."""
    steps: int = 0
    used: Mapping[str, Any] = field(default_factory=dict)
    """The learning rate, batch size, precision and number of processes that it really had."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """Rows and tokens trained on, and rows that were cut or dropped."""
    losses: Sequence[float] = ()
    """One for each step so far."""
    held_out: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    """Measures on held-out rows, by step."""
    origin: str = ""
    """The distribution and version that the trainer comes from."""
    working_folder: str = ""
    """Where the data's relative paths start, as seen from the folder that holds the lineage."""
    format: int = FORMAT


def read_lineage(folder: Path) -> Lineage | None:
    """None for a model that was made elsewhere."""
    path = folder / LINEAGE
    return read_json(path, Lineage, FORMAT) if path.is_file() else None


def write_lineage(folder: Path, lineage: Lineage) -> None:
    write_json(folder / LINEAGE, lineage)
