"""The formats of everything that is stored, and the code that reads and writes them."""

from harness.store.jsonfiles import (
    UNREADABLE,
    appending,
    read_json,
    read_lines,
    read_log,
    write_json,
    write_lines,
)
from harness.store.lineage import LINEAGE, DataRecord, Lineage, Parent, read_lineage, write_lineage
from harness.store.locks import locked
from harness.store.outputs import request_key
from harness.store.records import (
    TOTALS_ONLY,
    Input,
    Manifest,
    ScoredItem,
    ScorerRecord,
    Seconds,
    Stopping,
    StoredOutput,
    Summary,
    TaskRecord,
)
from harness.store.run import DEFAULT_RUNS, Run, RunName, find_run, list_runs, run_folders, run_name

__all__ = [
    "DEFAULT_RUNS",
    "LINEAGE",
    "TOTALS_ONLY",
    "UNREADABLE",
    "DataRecord",
    "Input",
    "Lineage",
    "Manifest",
    "Parent",
    "Run",
    "RunName",
    "ScoredItem",
    "ScorerRecord",
    "Seconds",
    "Stopping",
    "StoredOutput",
    "Summary",
    "TaskRecord",
    "appending",
    "find_run",
    "list_runs",
    "locked",
    "read_json",
    "read_lineage",
    "read_lines",
    "read_log",
    "request_key",
    "run_folders",
    "run_name",
    "write_json",
    "write_lineage",
    "write_lines",
]
