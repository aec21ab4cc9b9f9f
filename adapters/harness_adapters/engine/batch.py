"""The tokens of one pass over the tree, and what is wanted from it."""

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
    """A writer's next token comes from the first of `rows`, and one more from each right guess."""

    sequence: Running
    writer: Writer
    guesses: list[int]
    rows: list[int]


@dataclass(slots=True)
class Batch:
    limits: Limits
    tokens: list[int] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    rows: dict[int, int] = field(default_factory=dict)
    """For each token that needs logits, its row in them."""
    readings: list[tuple[int, int, int]] = field(default_factory=list)
    """Job, row and target."""
    turns: list[Turn] = field(default_factory=list)

    @property
    def room(self) -> int:
        """How many more tokens fit, if each needs logits."""
        return min(self.limits.tokens - len(self.tokens), self.limits.logits - len(self.rows))

    def add(self, sequence: Running) -> None:
        """Take as many of the sequence's waiting tokens as fit."""
        start, readings = sequence.position, sequence.branch.readings
        end = start + min(len(sequence.waiting), self.limits.tokens - len(self.tokens))
        first_read = min((reading.start for reading in readings), default=end)
        end = min(end, max(start, first_read) + self.room)
        offset = len(self.tokens) - start
        self.tokens += sequence.waiting[: end - start]
        sequence.position, sequence.waiting = end, sequence.waiting[end - start :]
        for reading in readings:
            for position in range(max(start, reading.start), min(end, reading.start + len(reading.targets))):
                target = int(reading.targets[position - reading.start])
                self.readings.append((reading.index, self._row(offset + position), target))
        if (writer := sequence.writer) and not sequence.waiting:
            rows = [self._row(offset + end - 1)]
            guesses = writer.guess(self.room) if writer.tokens else []
            rows += [self._row(len(self.tokens) + number) for number in range(len(guesses))]
            self.tokens += guesses
            self.turns.append(Turn(sequence, writer, guesses, rows))
            end += len(guesses)
        self.pieces.append(Piece(sequence.slots[:end], start))

    def _row(self, token: int) -> int:
        return self.rows.setdefault(token, len(self.rows))
