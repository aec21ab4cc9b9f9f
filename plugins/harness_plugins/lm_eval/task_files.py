"""Tells lm-eval's YAML files from ours, without importing lm-eval or running what they name."""

from pathlib import Path

from harness import InputError
from harness.planning import MAX_BYTES, nodes_of
from harness.tables import read_text

_LM_EVAL_KEYS = {"class", "custom_dataset", "dataset_path", "doc_to_text", "group", "include", "output_type"}


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def is_task_file(name: str) -> bool:
    """A file that can't be read is left to the core, which says why."""
    path = Path(name)
    if not (is_yaml(name) and path.is_file() and path.stat().st_size <= MAX_BYTES):
        return False
    import yaml

    try:
        root = yaml.compose(read_text(path), yaml.SafeLoader)
    except (InputError, yaml.YAMLError, RecursionError):
        return False
    for _ in nodes_of(path, root):  # Applies the size and depth limits of our own task files.
        pass
    keys = (key for key, _ in root.value) if isinstance(root, yaml.MappingNode) else ()
    return any(key.id == "scalar" and key.value in _LM_EVAL_KEYS for key in keys)
