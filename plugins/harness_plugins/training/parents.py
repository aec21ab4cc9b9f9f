"""The model that a training starts from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import InputError, open_model
from harness.files import digest
from harness.runner import split_spec
from harness.store import Parent
from harness_adapters.local import LocalModel, ModelSource, adapter_weights_file, step_of, weight_files


def open_parent(spec: str | Path, options: Mapping[str, Any], dtype: str) -> LocalModel:
    """Not yet loaded. It loads on the CPU, and each process then moves it to its own device."""
    if split_spec(str(spec))[0].name != "hf":
        raise InputError(f"{spec} has no weights here to train. Name a folder or a hub model.")
    model = open_model(spec, **{**options, "dtype": dtype, "device": "cpu"})
    assert isinstance(model, LocalModel)
    if model.weights_folder.is_file():
        raise InputError(
            f"{spec} is based on a GGUF file, which can't be trained. Name the original weights."
        )
    return model


def describe_parent(source: ModelSource) -> Parent:
    files = [adapter_weights_file(source.folder)] if source.is_adapter else weight_files(source.folder)
    weights = {file.name: digest(file) for file in files}
    if Path(source.name).expanduser().exists():
        return Parent(str(source.folder.resolve()), weights)
    # The hub's cache names a model's folder after its commit.
    return Parent(source.name, weights, revision=source.folder.name)


def refuse_own_ancestor(out: Path, source: ModelSource) -> None:
    """Writing a model, or the output that holds it as a checkpoint, would destroy what is being trained."""
    for folder in (each.folder.resolve() for each in source.chain):
        if out.resolve() == folder or (step_of(folder) is not None and out.resolve() == folder.parent):
            raise InputError(f"{out} holds the model to train, or its base. Choose another --out.")
