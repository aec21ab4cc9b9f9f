"""The model that a training starts from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.files import digest
from harness.planning.model_setup import open_model
from harness.store.lineage import Parent, read_lineage
from harness_adapters.local.checkpoint import weight_files


def open_parent(spec: str | Path, options: Mapping[str, Any], dtype: str) -> Any:
    """Not yet loaded. It loads on the CPU, and each process then moves it to its own device."""
    if ":" in str(spec) and not Path(spec).exists() and not str(spec).startswith("hf:"):
        raise InputError(
            f"{spec} has no weights here to train. Name a folder or hub model, or use --export openai."
        )
    return open_model(spec, **{**options, "dtype": dtype, "device": "cpu"})


def describe_parent(spec: str | Path, model: Any) -> Parent:
    folder, name = model.folder, str(spec).removeprefix("hf:")
    files = sorted(folder.glob("adapter_model.*")) or weight_files(folder)
    weights = {file.name: digest(file) for file in files}
    if Path(name).expanduser().exists():
        return Parent(str(folder.resolve()), weights)
    # The hub's cache names a model's folder after its commit.
    return Parent(name, weights, revision=folder.name)


def refuse_own_ancestor(out: Path, model: Any) -> None:
    """Writing a model, or the output that holds it as a checkpoint, would destroy what is being trained."""
    folders, seen = [model.folder.resolve()], set()
    while folders:
        seen.add(folder := folders.pop())
        if out.resolve() in (folder, folder.parent if folder.name.startswith("checkpoint-") else None):
            raise InputError(
                f"{out} holds the model to train, or one that it stands on. Choose another --out."
            )
        if (folder / "adapter_config.json").is_file() and (lineage := read_lineage(folder)):
            places = (folder / lineage.parent.relative, Path(lineage.parent.spec))
            folders += {place.resolve() for place in places} - seen
