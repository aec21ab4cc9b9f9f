"""A user's task in YAML: a registered task under `task`, and its options."""

from pathlib import Path
from typing import Any

from harness.errors import InputError, nearest, one_line, unknown
from harness.presets import Preset
from harness.tables import read_text

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000
MAX_DEPTH = 32


def read_yaml(path: Path, *, as_typed: bool = False) -> dict[str, Any]:
    """The keys and values of a user's YAML file. `as_typed` keeps `no`, `007` and `1.10` as that text."""
    import yaml

    class Loader(yaml.SafeLoader):
        pass

    for kind in ("bool", "int", "float", "timestamp") if as_typed else ():
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda _, node: node.value)

    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 MiB. Keep rows in a table, and name that under `data`.")
    text = read_text(path)
    try:
        _check_nodes(path, yaml.compose(text, yaml.SafeLoader))
        found = yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line} is not valid YAML: {error.problem}. "
            "Indent with spaces, and quote any text that holds : or {."
        ) from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML ({one_line(error)}). Correct it.") from None
    if not isinstance(found, dict):
        raise InputError(f"{path} holds no `key: value` lines. Write one for each setting.")
    return {str(key).strip().lower().replace("-", "_"): value for key, value in found.items()}


def _check_nodes(path: Path, root: Any) -> None:
    """Refuse repeated keys, which YAML settles silently, and aliases that multiply without end."""
    waiting = [(root, 0)] if root else []
    for count, (node, depth) in enumerate(waiting):
        if count > MAX_VALUES or len(waiting) > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(f"{path} has over {MAX_VALUES:,} values or {MAX_DEPTH} levels. Make it simpler.")
        if node.id == "sequence":
            waiting += [(child, depth + 1) for child in node.value]
        elif node.id == "mapping":
            seen = set()
            for key, child in node.value:
                if str(key.value) in seen:
                    raise InputError(
                        f'{path} line {key.start_mark.line + 1} repeats "{key.value}". Keep one.'
                    )
                seen.add(str(key.value))
                waiting.append((child, depth + 1))


def read_task_file(path: Path) -> tuple[str, Preset]:
    """The task's name and preset. Its files are found from the YAML file's folder."""
    options = {key: value for key, value in read_yaml(path, as_typed=True).items() if value is not None}
    if "task" not in options:
        if misspelt := nearest("task", options):
            raise unknown("key", misspelt, ["task"], str(path))
        raise InputError(f"{path} names no task to build on. Add a line such as `task: short_qa`.")
    for key, value in options.items():
        is_file = key in ("data", "shots_data") or str(value).startswith(("./", "../"))
        if is_file and isinstance(value, str) and not value.startswith("hf:"):
            options[key] = str(path.resolve().parent / Path(value).expanduser())
    base, name = str(options.pop("task")), str(options.pop("name", path.stem))
    return name, Preset(base, str(options.pop("description", f"{base}, set up by {path.name}.")), options)
