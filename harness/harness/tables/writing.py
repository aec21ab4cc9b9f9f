import csv
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any


def guard_cell(text: str) -> str:
    return "'" + text if text.startswith(tuple("=+-@")) else text


def write_table(path: str | Path, rows: Iterable[Mapping[str, Any]]) -> None:
    rows = list(rows)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        if str(path).endswith(".jsonl"):
            file.writelines(json.dumps(dict(row), ensure_ascii=False) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
