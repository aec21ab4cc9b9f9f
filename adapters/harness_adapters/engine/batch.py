"""The tokens of one pass over the tree, and what is wanted from it."""

from collections import defaultdict
from dataclasses import dataclass, field

from harness_adapters.engine.blocks import Piece
from harness_adapters.engine.limits import Limits
from harness_adapters.engine.store import Slots
from harness_adapters.engine.tree import Branch
from harness_adapters.engine.writer import Writer


@dataclass(slots=True, eq=False)
class Running:
    """A branch that holds its slots."""

    branch: Branch
    slots: Slots
    position: int
    waiting: list[int]
    """Tokens that have not been through the model, from `position` on."""
    writer: Writer | None


@dataclass(frozen=True, slots=True)
class Turn:
    """A writer chooses a token from a row of logits. Its next turn counts only if that token is `guess`."""

    row: int
    sequence: Running
    writer: Writer
    guess: int | None


@dataclass(slots=True)
class Wanted:
    """What is taken from one chunk of logits."""

    turns: list[Turn] = field(default_factory=list)
    readings: list[tuple[int, int, int]] = field(default_factory=list)
    """Job, row and target."""


@dataclass(slots=True)
class Batch:
    limits: Limits
    tokens: list[int] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    rows: dict[int, int] = field(default_factory=dict)
    """For each token that needs logits, its place among them."""
    chunks: defaultdict[int, Wanted] = field(default_factory=lambda: defaultdict(Wanted))

    @property
    def room(self) -> int:
        return self.limits.tokens - len(self.tokens)

    def add(self, sequence: Running) -> None:
        """Take as many of the sequence's waiting tokens as fit."""
        start, count = sequence.position, min(len(sequence.waiting), self.room)
        end, offset = start + count, len(self.tokens) - start
        self.tokens += sequence.waiting[:count]
        sequence.position, sequence.waiting = end, sequence.waiting[count:]
        for reading in sequence.branch.readings:
            for position in range(max(start, reading.start), min(end, reading.start + len(reading.targets))):
                wanted, row = self._place(offset + position)
                wanted.readings.append((reading.index, row, int(reading.targets[position - reading.start])))
        if (writer := sequence.writer) and not sequence.waiting:
            guesses = writer.guess(self.room) if writer.tokens else []
            for token, guess in enumerate([*guesses, None], offset + end - 1):
                wanted, row = self._place(token)
                wanted.turns.append(Turn(row, sequence, writer, guess))
            self.tokens += guesses
            end += len(guesses)
        self.pieces.append(Piece(sequence.slots[:end], start))

    def _place(self, token: int) -> tuple[Wanted, int]:
        chunk, row = divmod(self.rows.setdefault(token, len(self.rows)), self.limits.logits)
        return self.chunks[chunk], row
