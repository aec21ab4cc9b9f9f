import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Row:
    id: str
    where: str
    cells: Mapping[str, Any]
    _headers: Mapping[str, str]

    def value(self, name: str) -> Any:
        return self.cells.get(self._headers.get(name, name))

    def raw(self, name: str) -> str:
        value = self.value(name)
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)

    def has(self, name: str) -> bool:
        return bool(self.text(name))

    def text(self, name: str) -> str:
        return self.raw(name).strip()

    def texts(self, name: str) -> tuple[str, ...]:
        value = self.value(name)
        parts = value if isinstance(value, list) else self.text(name).split("|")
        return tuple(str(part).strip() for part in parts if str(part).strip())

    def flag(self, name: str) -> bool:
        return self.text(name).lower() in ("true", "1", "yes")

    def number(self, name: str) -> float:
        return float(self.text(name))
