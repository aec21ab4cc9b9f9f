"""A peft adapter's files, read without torch."""

from pathlib import Path
from typing import Any

from harness import InputError, hub
from harness.files import digest
from harness_adapters.local import checkpoint

ADAPTER_CONFIG = "adapter_config.json"
# In the order in which peft looks for them.
_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_SMALL_FILES = ("*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken")
# They say where an adapter comes from, and not what it computes.
_PROVENANCE = ("base_model_name_or_path", "revision", "peft_version", "inference_mode", "auto_mapping")
# Settings that change what a LoRA adapter computes, or the weights under it.
_VARIANTS = (
    "use_dora",
    "lora_bias",
    "layer_replication",
    "target_parameters",
    "use_bdlora",
    "use_qalora",
    "arrow_config",
)


def locate(name: str, revision: str | None = None) -> Path | None:
    """The folder of the adapter that a path or hub name stands for. None for anything else."""
    path = Path(name).expanduser()
    if not path.exists():
        return _on_hub(name, revision) if "/" in name and hub.is_repo_id(name) else None
    if not (path / ADAPTER_CONFIG).is_file():
        return None
    if revision:
        raise checkpoint.no_revision(name)
    return path


def read_config(folder: Path) -> dict[str, Any]:
    """The adapter's settings. One that can't become part of a language model's weights is refused."""
    config = checkpoint.read_settings(folder / ADAPTER_CONFIG)
    if not (kind := config.get("peft_type")):
        checkpoint.refuse_other_formats(folder, str(folder))
        raise InputError(f"{folder / ADAPTER_CONFIG} has no peft_type. Save the adapter again.")
    if config.get("task_type") not in (None, "CAUSAL_LM"):
        raise InputError(
            f"{folder} was trained for {config['task_type']}. Name a causal language model's adapter."
        )
    if config.get("num_virtual_tokens") or config.get("alora_invocation_tokens") or kind == "ADAPTION_PROMPT":
        raise InputError(
            f"{folder} ({kind}) acts on the prompt, so it can't be merged into its base's weights. "
            "Serve it, and evaluate it with --model openai:NAME --base-url URL."
        )
    return config


def adapter_weights_file(folder: Path) -> Path:
    for name in _WEIGHTS:
        if (folder / name).is_file():
            return folder / name
    checkpoint.refuse_other_formats(folder, str(folder))
    raise InputError(f"{folder} lacks its weights ({_WEIGHTS[0]}). Copy or save the whole adapter again.")


def identity(folder: Path) -> dict[str, Any]:
    config = {name: value for name, value in read_config(folder).items() if name not in _PROVENANCE}
    # peft writes this set in a different order each time.
    if isinstance(config.get("target_modules"), list):
        config["target_modules"].sort(key=str)
    return {"weights": digest(adapter_weights_file(folder)), "config": config}


def is_plain(folder: Path) -> bool:
    """Whether it is a LoRA adapter that only adds `scaling * B @ A` to a layer's unchanged weight."""
    config = read_config(folder)
    return (
        config["peft_type"] == "LORA"
        and config.get("init_lora_weights", True) in (True, False, "gaussian")
        and not any(map(config.get, _VARIANTS))
    )


def is_on_multimodal_model(folder: Path) -> bool:
    """Whether it was trained on a model that wraps the language model beside a vision or audio one."""
    return any("language_model." in name for name in checkpoint.tensor_headers(adapter_weights_file(folder)))


def _on_hub(name: str, revision: str | None) -> Path | None:
    try:
        if weights := next(filter(None, (hub.cached_file(name, file, revision) for file in _WEIGHTS)), None):
            return weights.parent if weights.with_name(ADAPTER_CONFIG).is_file() else None
        if hub.cached_file(name, "config.json", revision) and not hub.cached_file(
            name, ADAPTER_CONFIG, revision
        ):
            return None
        folder = hub.download_file(name, ADAPTER_CONFIG, revision=revision).parent
    # Whatever the cause, looking for a whole model under the name meets it again and says it.
    except hub.HubError:
        return None
    # The weights come last, so that a download which was cut short is never taken for a whole one.
    for patterns in (_SMALL_FILES, _WEIGHTS):
        hub.download(name, *patterns, revision=hub.revision_of(folder))
    return folder
