import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.tables.row import Row
from harness.tables.text import read_text

_SYNONYMS = {"question": ("prompt", "instruction"), "expected": ("answer", "answers"), "context": ("passage",)}


@dataclass(frozen=True)
class Table:
    source: str | Path
    columns: Mapping[str, str] = field(default_factory=dict)
    template: str | None = None
    sheet: str | None = None

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        text = read_text(self.source)
        if str(self.source).endswith(".csv"):
            return list(csv.DictReader(io.StringIO(text)))
        return [json.loads(line) for line in text.split("\n") if line.strip()]

    def header(self) -> list[str]:
        return list({key: 0 for record in self._records for key in record})

    def rows(
        self,
        *required: str,
        optional: Sequence[str] = (),
        may_be_blank: Sequence[str] = (),
        synonyms: Mapping[str, Sequence[str]] = {},
    ) -> list[Row]:
        folded = {each.lower(): each for each in self.header()}
        found = dict(self.columns)
        for name in (*required, *optional, *may_be_blank, "id", "group"):
            for each in (name, *_SYNONYMS.get(name, ()), *synonyms.get(name, ())):
                if each.lower() in folded:
                    found.setdefault(name, folded[each.lower()])
            if name in required and name not in found:
                raise InputError(f"{self.source} has no {name} column.")
        return [
            Row(str(cells.get(found.get("id", "id"), n)), f"{self.source} row {n}", cells, found)
            for n, cells in enumerate(self._records, 1)
        ]
