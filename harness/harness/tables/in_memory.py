"""Rows given in Python: a list of dicts, a pandas DataFrame or a `datasets.Dataset`."""

import math
import sys
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from harness.errors import InputError
from harness.tables.limits import MAX_DEPTH, check_shape, too_deep
from harness.tables.records import Records


def read_objects(data: Any) -> Records:
    """A copy of the rows, with values as a JSON file would give them."""
    if _is_a(data, "pandas", "DataFrame"):
        return _from_frame(data)
    if _is_a(data, "datasets", "Dataset"):
        from harness.tables.arrow import arrow_records

        return arrow_records("Dataset", data.with_format("arrow")[:], data.features.to_dict())
    if _is_a(data, "datasets", "DatasetDict"):
        raise InputError(f"The data has several splits ({', '.join(data)}). Give one, as in data[NAME].")
    if not isinstance(data, list | tuple):
        raise InputError(
            f"The data is of type {type(data).__name__}. "
            "Give a path, a list of dicts, a pandas DataFrame or a datasets.Dataset."
        )
    for number, row in enumerate(data, 1):
        if not isinstance(row, Mapping):
            raise InputError(
                f"Row {number} of the data is of type {type(row).__name__}. Give a dict for each row."
            )
    return _records("data", data)


def _is_a(value: Any, module: str, kind: str) -> bool:
    """A library that was never imported has made no objects, so this imports nothing."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def _from_frame(frame: Any) -> Records:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    check_shape("DataFrame", rows=len(frame), columns=len(frame.columns))
    header = [str(title) for title in frame.columns]
    if len(set(header)) < len(header):
        twice = next(title for title in header if header.count(title) > 1)
        raise InputError(f'The DataFrame has several columns named "{twice}". Rename or drop one.')
    # Unlike `to_dict`, this keeps float32's type, so that 0.1 does not become 0.10000000149.
    columns = [frame.iloc[:, index].array for index in range(len(header))]
    return _records("DataFrame", [dict(zip(header, row, strict=True)) for row in zip(*columns, strict=True)])


def _records(name: str, given: Sequence[Mapping[Any, Any]]) -> Records:
    check_shape(name, rows=len(given))
    rows = [_plain(row, f"{name} row {number}", 0) for number, row in enumerate(given, 1)]
    header = list(dict.fromkeys(title for row in rows for title in row))
    check_shape(name, columns=len(header))
    return Records(name, header, rows, list(range(1, len(rows) + 1)))


def _plain(value: Any, where: str, depth: int) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if depth > MAX_DEPTH:
        raise too_deep(where)
    if isinstance(value, float) or _is_a(value, "numpy", "floating"):
        return None if math.isnan(value) else float(str(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(each, where, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, where, depth + 1) for each in value]
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, Enum):
        return _plain(value.value, where, depth + 1)
    if isinstance(value, str | date | time | timedelta | Decimal | PurePath | UUID):
        return str(value).removesuffix(" 00:00:00" if isinstance(value, date) else "")
    if _is_a(value, "numpy", "ndarray") or _is_a(value, "numpy", "generic"):
        return _plain(value.tolist(), where, depth + 1)
    raise InputError(
        f"{where} holds a value of type {type(value).__name__}. Give text, numbers, lists or dicts."
    )
