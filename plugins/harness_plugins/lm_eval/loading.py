"""Has lm-eval load a task or a group, from a description that a run can store, and on the user's data."""

import random
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import datasets
import numpy as np
from lm_eval.defaults import DEFAULT_OTHER_SEED, DEFAULT_RANDOM_SEED
from lm_eval.tasks import TaskManager
from lm_eval.tasks._index import Entry, Kind
from lm_eval.tasks._yaml_loader import load_yaml

from harness import InputError
from harness.errors import one_line, unknown
from harness.files import fingerprint
from harness_plugins.lm_eval import task_index
from harness_plugins.lm_eval.documents import Group, Layout
from harness_plugins.lm_eval.task_files import is_yaml


@dataclass(frozen=True)
class Source:
    name: str
    """One of lm-eval's names, or a YAML file."""
    folder: str
    """The working folder, from which lm-eval reads relative paths."""
    data: str = ""
    shots_data: str = ""
    include_path: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    unsafe: bool = False


@dataclass(frozen=True, eq=False)
class Suite:
    """What one run is made of: a task, or all those of a group."""

    tasks: Mapping[str, Any]
    layout: Layout

    @property
    def first_request(self) -> str:
        """Other scorers read what is named "answer" as a generated text."""
        return "answer" if {t.OUTPUT_TYPE for t in self.tasks.values()} == {"generate_until"} else "request"


_in_use: WeakValueDictionary[str, Suite] = WeakValueDictionary()


@contextmanager
def inside_lm_eval(name: str) -> Iterator[None]:
    """Seeded as its command is, for tasks that shuffle. A task is a program, and can raise anything."""
    python, numpy = random.getstate(), np.random.get_state()
    random.seed(DEFAULT_RANDOM_SEED)
    np.random.seed(DEFAULT_OTHER_SEED)
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = one_line(error) + (f", from {one_line(error.__cause__)}" if error.__cause__ else "")
        raise InputError(f"lm-eval can't prepare {name} ({cause}). Check the task and its data.") from error
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def loaded(source: Source) -> Suite:
    """The suite that the present evaluation uses, if there is one."""
    return _in_use.get(fingerprint(source)) or load(source)


def load(source: Source) -> Suite:
    # Otherwise each load, even of a local file, is reported to the hub's download counter.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    with chdir(source.folder if Path(source.folder).is_dir() else "."), inside_lm_eval(source.name):
        manager = TaskManager(include_defaults=False, metadata=dict(source.metadata))
        name = _enter(source, manager.task_index)
        found = manager.load([name])
    for each, task in found["tasks"].items():
        _refuse_unsafe(each, getattr(task, "UNSAFE_CODE", False), source)
        if getattr(task, "MULTIMODAL", False):
            raise InputError(f"{each} asks about images or sound. Choose a task of text alone.")
    groups = {each: _group(group) for each, group in found["groups"].items()}
    suite = Suite(found["tasks"], Layout(name, list(found["tasks"]), groups))
    _in_use[fingerprint(source)] = suite
    return suite


def _enter(source: Source, index: dict[str, Entry]) -> str:
    """Fill an index with all that the source needs, and give its name there."""
    if source.include_path and not Path(source.include_path).is_dir():
        raise InputError(f"include_path={source.include_path} is no folder. Name that of your task files.")
    if is_yaml(source.name):
        path = Path(source.name)
        if "group" in task_index.settings(path):
            index |= {
                **task_index.beside(path),
                **task_index.built_in(),
                **task_index.under(source.include_path),
            }
    else:
        index |= {**task_index.built_in(), **task_index.under(source.include_path)}
        if source.name not in index:
            raise unknown("lm-eval task", source.name, index)
        if (path := index[source.name].yaml_path) is None:
            raise InputError(f"{source.name} is a tag of your own. Name its tasks, or make it a group.")
    # Some tasks run code as soon as their functions are imported.
    _refuse_unsafe(source.name, task_index.settings(path).get("unsafe_code", False), source)
    config = load_yaml(path)
    config |= data_settings(config, source.data, source.shots_data)
    kind, name = (Kind.GROUP, config["group"]) if "group" in config else (Kind.TASK, config["task"])
    index[name] = Entry(name, kind, None, config)
    return str(name)


def _refuse_unsafe(name: str, marked: bool, source: Source) -> None:
    if marked and not source.unsafe:
        raise InputError(
            f"{name} runs code that the model writes. If this machine is a sandbox, "
            "allow that with -T confirm_run_unsafe_code=true."
        )


def _group(group: Any) -> Group:
    summed = {each.metric: bool(each.weight_by_size) for each in group.aggregate_metric_list or ()}
    return Group([task.task_name for task in group.get_all_tasks()], summed)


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
