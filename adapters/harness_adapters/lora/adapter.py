"""A peft adapter's files, read without torch."""

import re
from pathlib import Path
from typing import Any

from harness import InputError
from harness.errors import one_line
from harness.files import digest
from harness_adapters.local.checkpoint import read_settings

CONFIG = "adapter_config.json"
# In the order in which peft looks for them.
_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_SMALL_FILES = ("*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken")
# They say where an adapter comes from, and not what it computes.
_PROVENANCE = ("base_model_name_or_path", "revision", "peft_version", "inference_mode", "auto_mapping")


def locate(name: str, revision: str | None = None) -> Path | None:
    """The folder of the adapter that a path or hub name stands for. None for anything else."""
    path = Path(name).expanduser()
    if not path.exists():
        return _on_hub(name, revision) if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) else None
    if not (path / CONFIG).is_file():
        return None
    if revision:
        raise InputError(f"{name} is a folder, and only a model on the hub has a revision. Leave it out.")
    return path


def read_config(folder: Path) -> dict[str, Any]:
    """The adapter's settings. One that can't become part of a language model's weights is refused."""
    config = read_settings(folder / CONFIG)
    if not (kind := config.get("peft_type")):
        raise InputError(f"{folder / CONFIG} has no peft_type. Save the adapter again.")
    if config.get("task_type") not in (None, "CAUSAL_LM"):
        raise InputError(
            f"{folder} was trained for {config['task_type']}. Name an adapter of a causal language model."
        )
    if config.get("num_virtual_tokens") or config.get("alora_invocation_tokens") or kind == "ADAPTION_PROMPT":
        raise InputError(
            f"{folder} ({kind}) acts on the prompt, so it can't be merged into its base's weights. "
            "Serve it, and evaluate it with --model openai:NAME --base-url URL."
        )
    return config


def weights_file(folder: Path) -> Path:
    for name in _WEIGHTS:
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{folder} lacks its weights ({_WEIGHTS[0]}). Copy or save the whole adapter again.")


def identity(folder: Path) -> dict[str, Any]:
    config = {name: value for name, value in read_config(folder).items() if name not in _PROVENANCE}
    # peft writes this set in a different order each time.
    if isinstance(config.get("target_modules"), list):
        config["target_modules"].sort(key=str)
    return {"weights": digest(weights_file(folder)), "config": config}


def _on_hub(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache

    def cached(file: str) -> Path | None:
        found = try_to_load_from_cache(name, file, revision=revision)
        return Path(found).parent if isinstance(found, str) else None

    try:
        if folder := next(filter(None, map(cached, _WEIGHTS)), None):
            return folder if (folder / CONFIG).is_file() else None
        if cached("config.json") and not cached(CONFIG):
            return None
        folder = Path(hf_hub_download(name, CONFIG, revision=revision)).parent
    # Whatever the cause, looking for a whole model under the name meets it again and says it.
    except Exception:
        return None
    try:
        # The weights come last, so that a download which was cut short is never taken for a whole one.
        for patterns in map(list, (_SMALL_FILES, _WEIGHTS)):
            snapshot_download(name, revision=folder.name, allow_patterns=patterns, ignore_patterns="*/*")
    # The hub's client raises the errors of whichever HTTP library its version is built on.
    except Exception as error:
        raise InputError(
            f"{name} could not be fetched whole ({one_line(error)[:160]}). Try again."
        ) from error
    return folder
