"""`--with-base` and `--checkpoints`: a fine-tuned model brings its base or its checkpoints into a command."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import Contestant, EvalOptions, InputError
from harness.runner import split_spec
from harness_adapters.local import lora, sources
from harness_adapters.local.checkpoint import weights_identity

_PREFIXES = {"hf": "", "vllm": "vllm:"}


@dataclass(frozen=True)
class Relatives(EvalOptions):
    with_base: bool = False
    """Also run the model that each one was fine-tuned from, as the baseline."""
    checkpoints: bool = False
    """Run every checkpoint-N in a trainer's output folder, in order."""

    def contestants(self, contestants: Sequence[Contestant]) -> Sequence[Contestant]:
        if self.checkpoints:
            contestants = _with_checkpoints(contestants)
        return _with_bases(contestants) if self.with_base else contestants


def _split(contestant: Contestant) -> tuple[str, str] | None:
    """The prefix and the name of a model that has files. None for others."""
    entry, name = split_spec(contestant.spec)
    return (_PREFIXES[entry.name], name) if entry.name in _PREFIXES else None


def _with_checkpoints(contestants: Sequence[Contestant]) -> list[Contestant]:
    series = [_checkpoints(each) for each in contestants]
    if not any(series):
        raise InputError(
            f"{contestants[0].spec} has no checkpoint-N folders. Name a trainer's output folder."
        )
    return [one for each, found in zip(contestants, series, strict=True) for one in found or [each]]


def _checkpoints(contestant: Contestant) -> list[Contestant]:
    if not (split := _split(contestant)):
        return []
    prefix, output = split[0], Path(split[1]).expanduser()
    folders = sources.checkpoints(output)
    found = [
        replace(contestant, spec=f"{prefix}{each}", name=contestant.name and f"{contestant.name}/{each.name}")
        for each in folders
    ]
    # The output itself is often a copy of its last or best checkpoint.
    if found and sources.holds_model(output) and _weights(output) not in map(_weights, reversed(folders)):
        found.append(contestant)
    return found


def _weights(folder: Path) -> object:
    source = sources.locate(str(folder))
    return lora.identity(folder) if source.is_adapter else weights_identity(folder)


def _with_bases(contestants: Sequence[Contestant]) -> list[Contestant]:
    named: dict[tuple[str, Path], Contestant] = {}
    bases: dict[tuple[str, Path], tuple[int, Contestant]] = {}
    peft_models = [each for each in contestants if hasattr(each.options.get("model"), "get_base_model")]
    in_memory = {base.spec: base for base in map(_without_adapter, peft_models)}
    for each in contestants:
        if not (split := _split(each)):
            continue
        prefix, name = split
        options = dict(each.options)
        given, revision = (_text(options.pop(key, None)) for key in ("base", "revision"))
        source = sources.find(name, revision, given)
        named.setdefault((prefix, source.folder.resolve()), each)
        if base := sources.base_of(source, given):
            if base.revision:
                options["revision"] = base.revision
            # The baseline is then the very model that the adapter was trained on.
            if source.trained_in_4bit:
                options.setdefault("load_in_4bit", True)
            if given and given != base.name:
                options["base"] = given
            entry = len(base.chain), Contestant(prefix + base.name, options)
            bases.setdefault((prefix, base.folder.resolve()), entry)
    if not (bases or in_memory):
        raise InputError(
            f"{contestants[0].spec} does not say what it was fine-tuned from. Add -M base=SPEC, "
            "or leave --with-base out."
        )
    first = [named.get(key, bases[key][1]) for key in sorted(bases, key=lambda key: bases[key][0])]
    return [*in_memory.values(), *first, *(each for each in contestants if each not in first)]


def _without_adapter(contestant: Contestant) -> Contestant:
    """The base of a peft model in memory, which takes no second copy of its weights."""
    name = contestant.options["model"].config.name_or_path or "base"
    return Contestant(f"memory:{name}", {**contestant.options, "disable_adapter": True}, name)


def _text(value: object) -> str | None:
    return None if value is None else str(value)
