"""Points one of lm-eval's tasks at the user's copy of its data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import InputError

_READERS = {".json": "json", ".jsonl": "json", ".csv": "csv", ".parquet": "parquet"}


def data_settings(config: Mapping[str, Any], data: str, shots_data: str) -> dict[str, Any]:
    """The keys that replace a task's or a group's own."""
    if shots_data and not Path(data).is_file():
        raise InputError("shots_data goes with a file of documents. Name that with --data, or leave it out.")
    if not data:
        return {}
    if "class" in config or "custom_dataset" in config:
        raise InputError(f"{config['task']} fetches its documents in Python. Leave out --data.")
    if data.startswith("hf:") or Path(data).is_dir():
        return {"dataset_path": data.removeprefix("hf:")}
    if "group" in config:
        raise InputError(f"{config['group']} is a group of tasks. Give --data a folder that holds them all.")
    files = {split: name for split, name in (("test", data), ("train", shots_data)) if name}
    readers = {_reader(name) for name in files.values()}
    if len(readers) > 1:
        raise InputError(f"{data} and {shots_data} are in different formats. Save both in one.")
    shots = {key: value for key, value in (config.get("fewshot_config") or {}).items() if key != "split"}
    # lm-eval keeps a document out of its own shots only where the two splits have one name.
    split = "train" if shots_data else None if "samples" in shots else "test"
    return {
        "dataset_path": readers.pop(),
        "dataset_name": None,
        "dataset_kwargs": {"data_files": files},
        "training_split": None,
        "validation_split": None,
        "test_split": "test",
        "fewshot_split": split,
        "fewshot_config": shots,
    }


def _reader(name: str) -> str:
    if not Path(name).is_file():
        raise InputError(f"There is no file {name}. Check the path.")
    if (suffix := Path(name).suffix.lower()) not in _READERS:
        raise InputError(f"lm-eval's tasks can't read {name}. Save it as one of {', '.join(_READERS)}.")
    return _READERS[suffix]
