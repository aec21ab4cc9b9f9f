"""A user's task in YAML: a registered task under `task`, and its options."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.errors import InputError, nearest, one_line, unknown
from harness.tables import read_text
from harness.tasks import Preset

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000
MAX_DEPTH = 32
MAX_CHARACTERS = 10_000_000


def read_yaml(path: Path, encoding: str | None = None, *, as_typed: bool = False) -> dict[str, Any]:
    """The keys and values of a user's YAML file.

    What a number or a flag would spell otherwise, such as `no`, `007` and `1.10`, stays that text.
    With `as_typed` every value does.
    """
    import yaml

    class Loader(yaml.SafeLoader):
        pass

    def scalar(loader: Loader, node: yaml.ScalarNode) -> Any:
        value = node.value if as_typed else yaml.SafeLoader.yaml_constructors[node.tag](loader, node)
        return (
            value
            if isinstance(value, int | float) and str(value).lower() == node.value.lower()
            else node.value
        )

    for kind in ("bool", "int", "float", "timestamp"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", scalar)

    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 MiB. Keep rows in a table, and name that under `data`.")
    text = read_text(path, encoding=encoding)
    try:
        _check_size(path, text)
        _refuse_repeats(path, yaml.compose(text, yaml.SafeLoader))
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


def _check_size(path: Path, text: str) -> None:
    """Stops at the first value past a limit, where composing would take seconds to go through them all."""
    import yaml

    values = depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        values += isinstance(event, yaml.NodeEvent)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if values > MAX_VALUES or depth > MAX_DEPTH + 1:
            raise _too_large(path)


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} has over {MAX_VALUES:,} values or {MAX_DEPTH} levels. Make it simpler.")


def nodes_of(path: Path, root: Any) -> Iterator[Any]:
    """Every node of a YAML file, with its aliases written out. They must not multiply without end."""
    waiting, characters = [(root, 0)] if root else [], 0
    for node, depth in waiting:
        if node.id == "scalar":
            characters += len(node.value)
        else:
            children = node.value if node.id == "sequence" else (child for _, child in node.value)
            waiting += [(child, depth + 1) for child in children]
        if len(waiting) > MAX_VALUES or depth > MAX_DEPTH:
            raise _too_large(path)
        if characters > MAX_CHARACTERS:
            raise InputError(f"{path} stands for over {MAX_CHARACTERS:,} characters. Use fewer aliases.")
        yield node


def _refuse_repeats(path: Path, root: Any) -> None:
    """YAML settles a repeated key silently."""
    for node in nodes_of(path, root):
        seen = set()
        for key, _ in node.value if node.id == "mapping" else ():
            if key.id != "scalar":
                raise InputError(
                    f"{path} line {key.start_mark.line + 1} has a key that is no name. Quote it."
                )
            if key.value in seen:
                raise InputError(f'{path} line {key.start_mark.line + 1} repeats "{key.value}". Keep one.')
            seen.add(key.value)


def read_task_file(path: Path, encoding: str | None = None) -> tuple[str, Preset]:
    """The task's name and preset. Its files are found from the YAML file's folder."""
    options = {
        key: value for key, value in read_yaml(path, encoding, as_typed=True).items() if value is not None
    }
    if "task" not in options:
        if misspelt := nearest("task", options):
            raise unknown("key", misspelt, ["task"], str(path))
        raise InputError(f"{path} names no task to build on. Add a line such as `task: short_qa`.")
    for key, value in options.items():
        is_file = key in ("data", "shots_data") or str(value).startswith(("./", "../"))
        if is_file and isinstance(value, str) and not value.startswith(("hf:", "bundled:")):
            options[key] = str(path.resolve().parent / Path(value).expanduser())
    base, name = str(options.pop("task")), str(options.pop("name", path.stem))
    return name, Preset(base, str(options.pop("description", f"{base}, set up by {path.name}.")), options)
