"""Parquet files, and the Arrow files that `datasets` saves."""

import json
import math
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from harness.errors import InputError, one_line
from harness.tables.limits import check_bytes, check_shape
from harness.tables.records import Records

_ROWS_AT_ONCE = 256


def read_arrow(name: str, data: bytes) -> Records:
    try:
        table = _parquet(name, data) if data.startswith(b"PAR1") else pa.ipc.open_stream(data).read_all()
        metadata = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        return arrow_records(name, table, metadata.get("info", {}).get("features") or {})
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"{name} can't be read ({one_line(error)}). Save or download it again.") from None


def arrow_records(name: str, table: Any, features: Mapping[str, Any]) -> Records:
    """`features` describes the columns, as `datasets.Features.to_dict` does."""
    check_shape(name, rows=table.num_rows, columns=table.num_columns)
    columns = {title: _values(table[title], features.get(title)) for title in table.column_names}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return Records(name, list(columns), rows, list(range(1, len(rows) + 1)))


def _parquet(name: str, data: bytes) -> Any:
    file = pq.ParquetFile(pa.BufferReader(data))
    check_shape(name, rows=file.metadata.num_rows, columns=len(file.schema_arrow))
    check_bytes(sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)), name)
    # That size counts a repeated text once, so what is unpacked is measured too.
    batches, size = [], 0
    for batch in file.iter_batches(_ROWS_AT_ONCE):
        check_bytes(size := size + batch.nbytes, name)
        batches.append(batch)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _values(column: Any, feature: Any) -> list[Any]:
    if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        # The hub stores a label as its place in a list of names, and a withheld one as -1.
        names = dict(enumerate(feature["names"]))
        return [names.get(index) for index in column.to_pylist()]
    if pa.types.is_floating(column.type):
        # By way of text, so that a 32-bit 0.1 stays 0.1.
        numbers = [float(text or "nan") for text in column.cast(pa.string()).to_pylist()]
        return [None if math.isnan(number) else number for number in numbers]
    values: list[Any] = column.to_pylist()
    if pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type):
        return [None if value is None else str(value).removesuffix(" 00:00:00") for value in values]
    return values
