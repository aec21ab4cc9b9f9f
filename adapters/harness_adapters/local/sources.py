"""From a model's name to its folder, and from a LoRA adapter to its base model."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from harness import InputError
from harness.files import digest, fingerprint
from harness.store import Parent, read_lineage
from harness_adapters.local import checkpoint, lora

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelSource:
    name: str
    """A hub name or a path."""
    revision: str | None
    folder: Path
    """Its folder, or for a GGUF model its file."""
    base: "ModelSource | None" = None
    """What an adapter is applied to. Whole weights have none."""

    @property
    def is_adapter(self) -> bool:
        return (self.folder / lora.ADAPTER_CONFIG).is_file()

    @property
    def is_on_hub(self) -> bool:
        return not Path(self.name).expanduser().exists()

    @property
    def trained_in_4bit(self) -> bool:
        """Whether `harness train` quantized the weights under one of its adapters as it loaded them."""
        lineages = (read_lineage(each.folder) for each in self.chain[1:])
        return any(lineage and lineage.settings.get("load_in_4bit") for lineage in lineages)

    def weights_hash(self) -> str:
        """The same for the same weights, wherever they are and however they are run."""
        if self.base:
            return fingerprint([self.base.weights_hash(), lora.identity(self.folder)])
        return _hash_digests(map(digest, checkpoint.weight_files(self.folder)))

    @property
    def chain(self) -> list["ModelSource"]:
        """The whole weights, and then each adapter in the order in which it is applied."""
        return [*(self.base.chain if self.base else ()), self]

    @property
    def tokenizer_folder(self) -> Path:
        """Its own, else that of the output which it is a checkpoint of, else its base's."""
        output = [self.folder.resolve().parent] if step_of(self.folder) is not None else []
        own = next(filter(checkpoint.has_tokenizer, [self.folder, *output]), None)
        return own or (self.base.tokenizer_folder if self.base else self.folder)


def find(name: str, revision: str | None = None, base: str | None = None) -> ModelSource:
    """A model with its chain of bases. `base` replaces the base that a LoRA adapter names."""
    source = locate(name, revision)
    return _stacked(source, _given(base) if base and source.is_adapter else None)


def base_of(source: ModelSource, base: str | None = None) -> ModelSource | None:
    """The model that a source was fine-tuned from, whether it holds an adapter or whole weights."""
    if source.base:
        return source.base
    if base:
        return _given(base)
    lineage = read_lineage(source.folder)
    return _stacked(_recorded_base(source, lineage.parent)) if lineage else None


def parent_weights_hash(source: ModelSource, parent: Parent) -> str:
    """The `weights_hash` of the model that a source was trained from. Empty if that can't be known."""
    if not any(name.startswith("adapter_model.") for name in parent.weights):
        return _hash_digests(parent.weights.values())
    try:
        return _stacked(_recorded_base(source, parent)).weights_hash()
    except InputError:
        return ""


def _hash_digests(digests: Iterable[str]) -> str:
    return fingerprint(sorted(digests))


def step_of(folder: Path) -> int | None:
    """The step in the name of a trainer's checkpoint."""
    named = re.fullmatch(r"checkpoint-([0-9]+)", folder.resolve().name)
    return int(named[1]) if named else None


def checkpoints(output: Path) -> list[Path]:
    """The checkpoints in a trainer's output, earliest first."""
    steps = {folder: step_of(folder) for folder in output.glob("checkpoint-*/")}
    return [folder for _, folder in sorted((step, f) for f, step in steps.items() if step is not None)]


def holds_model(folder: Path) -> bool:
    return (folder / lora.ADAPTER_CONFIG).is_file() or _has_whole_weights(folder)


def _has_whole_weights(folder: Path) -> bool:
    return checkpoint.weight_files(folder)[0].is_file()


def locate(name: str, revision: str | None = None) -> ModelSource:
    """A model's own folder, without looking for its base."""
    path = Path(name).expanduser()
    if checkpoint.is_gguf(path):
        return ModelSource(name, revision, checkpoint.locate_gguf(name, revision))
    if (inner := checkpoints(path)) and not holds_model(path):
        raise InputError(
            f"{name} holds only checkpoints. Add --checkpoints, or name one, such as {inner[-1]}."
        )
    return ModelSource(name, revision, lora.locate(name, revision) or checkpoint.locate(name, revision))


def _given(spec: str) -> ModelSource:
    return _stacked(locate(spec.removeprefix("hf:").removeprefix("vllm:")))


def _stacked(
    source: ModelSource, given: ModelSource | None = None, above: tuple[Path, ...] = ()
) -> ModelSource:
    if not source.is_adapter:
        return source
    if source.folder.resolve() in above:
        raise InputError(
            f"{source.name} is named as its own base. Keep a LoRA adapter in a folder of its own, "
            "and name its base with -M base=SPEC."
        )
    above = (*above, source.folder.resolve())
    config = lora.read_config(source.folder)
    lora.adapter_weights_file(source.folder)
    lineage = read_lineage(source.folder)
    if given and lineage and not lineage.parent.is_in(given.folder):
        # One `base` serves every model of a command, and may be meant for a link further down.
        parent = next(_matches(source, lineage.parent), None)
        if parent and _descends(parent, given):
            return replace(source, base=_stacked(parent, given, above))
        log.warning("%s runs on %s, but was trained on other weights.", source.name, given.name)
    if given:
        return replace(source, base=given)
    if _has_whole_weights(source.folder):
        raise InputError(
            f"{source.name} holds both whole weights and a LoRA adapter, which may be merged into them. "
            "Move the adapter_* files out to run the weights, or add -M base=SPEC to run the adapter."
        )
    if lineage:
        found = _recorded_base(source, lineage.parent)
    else:
        found = _named_base(source, config.get("base_model_name_or_path"), config.get("revision"))
    return replace(source, base=_stacked(found, None, above))


def _descends(source: ModelSource, ancestor: ModelSource) -> bool:
    """Whether a source is a chain of adapters that was trained on the ancestor's weights."""
    lineage = read_lineage(source.folder)
    if not lineage or not source.is_adapter:
        return False
    if lineage.parent.is_in(ancestor.folder):
        return True
    parent = next(_matches(source, lineage.parent), None)
    return parent is not None and _descends(parent, ancestor)


def _matches(source: ModelSource, parent: Parent) -> Iterator[ModelSource]:
    """The places named by a lineage that still hold the parent's weights."""
    beside = [(str((source.folder / parent.relative).resolve()), None)] if parent.relative else []
    for name, revision in [*beside, (parent.spec, parent.revision)]:
        try:
            found = locate(name, revision)
        except InputError as error:
            log.debug("The base is not at %s: %s", name, error)
            continue
        if parent.is_in(found.folder):
            yield found


def _recorded_base(source: ModelSource, parent: Parent) -> ModelSource:
    found = next(_matches(source, parent), None)
    if found is None:
        raise InputError(
            f"{source.name} was trained on {parent.spec}, which can't be found or has other weights now. "
            "Restore it, or name its new place with -M base=SPEC."
        )
    return found


def _named_base(source: ModelSource, name: object, revision: str | None) -> ModelSource:
    if not name or not isinstance(name, str):
        raise InputError(f"{source.name} does not name its base. Name it with -M base=SPEC.")
    # A relative path starts where training ran, which is often a folder above the adapter.
    places = (start / Path(name).expanduser() for start in (Path(), *source.folder.resolve().parents[:3]))
    if folder := next(filter(holds_model, places), None):
        return locate(str(folder.resolve()))
    try:
        return locate(name, revision)
    except InputError as error:
        raise InputError(
            f"The base of {source.name} can't be opened. Name it with -M base=SPEC. The cause: {error}"
        ) from error
