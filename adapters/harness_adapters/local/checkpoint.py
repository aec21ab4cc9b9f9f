"""Finding a model's files and hashing them, without torch, and without the network once they are here."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness import InputError
from harness.devices import DTYPES
from harness.errors import nearest, one_line
from harness.files import digest
from harness.tables import check_depth, read_bytes, too_deep

_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model", "*.tiktoken", "tekken.json")
_TOKENIZER = (
    *_VOCABULARIES,
    "tokenizer_config.json",
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.*",
)
_SETTINGS = ("config.json", "generation_config.json")
# The index of a large mixture of experts has tens of megabytes.
_LARGEST_SETTINGS = 128 << 20
# In the order in which transformers looks for them.
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def locate(name: str, revision: str | None = None) -> Path:
    """The folder of a model: `name` itself, or the hub's copy in the cache, downloaded if need be."""
    path = _folder(name, revision, weights=True)
    if not (path / "config.json").is_file():
        inner = sorted(each.parent for each in path.glob("*/config.json"))
        advice = f"Did you mean {inner[-1]}?" if inner else "Name a folder written by save_pretrained."
        raise InputError(f"{name} has no config.json. {advice}")
    if absent := [file.name for file in weight_files(path) if not file.is_file()]:
        raise InputError(f"{name} lacks its weights ({absent[0]}). Copy or save the whole model again.")
    return path


def locate_tokenizer(name: str) -> Path:
    """The same for a tokenizer, without fetching the weights beside it."""
    return _folder(name, None, weights=False)


def has_tokenizer(folder: Path) -> bool:
    return bool(_matching(folder, _VOCABULARIES))


def weight_files(folder: Path) -> list[Path]:
    """The files that transformers would load the weights from."""
    first = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), folder / _WEIGHTS[0])
    if first.suffix != ".json":
        return [first]
    shards = read_settings(first).get("weight_map")
    if not isinstance(shards, dict) or not shards:
        raise InputError(f"{first} lists no weights. Copy or save the model again.")
    return [folder / name for name in sorted(set(map(str, shards.values())))]


def read_settings(file: Path) -> dict[str, Any]:
    """One of a model's or an adapter's JSON files."""
    try:
        settings = json.loads(read_bytes(file, _LARGEST_SETTINGS))
    except RecursionError:
        raise too_deep(str(file)) from None
    except ValueError as error:
        raise InputError(f"{file} can't be loaded ({one_line(error)}). Check that it is whole.") from error
    if not isinstance(settings, dict):
        raise InputError(f"{file} can't be loaded, as it holds no JSON object. Save it again.")
    check_depth(settings, str(file))
    return settings


def configuration(folder: Path) -> dict[str, Any]:
    return read_settings(folder / "config.json")


def saved_dtype(folder: Path) -> str:
    """The weights' precision. Checkpoints from before transformers recorded it are in float32."""
    stated = configuration(folder)
    dtype = stated.get("dtype") or stated.get("torch_dtype")
    return str(dtype) if dtype in DTYPES else "float32"


def weights_identity(folder: Path) -> dict[str, str]:
    """Hashes of the weights, and of the settings and code that say how they are used."""
    # transformers also applies a LoRA that it finds beside the weights.
    return _digests([*weight_files(folder), *_matching(folder, (*_SETTINGS, "*.py", "adapter_*"))])


def tokenizer_identity(folder: Path) -> dict[str, str]:
    """Hashes of the tokenizer and its chat template."""
    return _digests(_matching(folder, _TOKENIZER))


def _has_weights(folder: Path) -> bool:
    return all(file.is_file() for file in weight_files(folder))


def _digests(files: Iterable[Path]) -> dict[str, str]:
    return {file.name: digest(file) for file in files}


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern) if file.is_file()})


def _folder(name: str, revision: str | None, *, weights: bool) -> Path:
    path = Path(name).expanduser()
    if not path.exists() and re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        return _cached(name, revision, weights) or _download(name, revision, weights)
    if not path.is_dir():
        raise InputError(f"{name} is not a model's folder. {_advice(path)}")
    if revision:
        raise InputError(f"{name} is a folder, and only a model on the hub has a revision. Leave it out.")
    return path


def _advice(path: Path) -> str:
    if path.exists():
        return "Name the folder that holds config.json and the weights."
    guess = nearest(path.name, (each.name for each in path.parent.glob("*/")))
    return f"Did you mean {path.with_name(guess)}?" if guess else "Check how it is spelt."


def _cached(name: str, revision: str | None, weights: bool) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    except ValueError as error:
        raise InputError(f"{name} is neither a folder nor a hub name. {_advice(Path(name))}") from error
    if not isinstance(config, str):
        return None
    # Another program may have fetched only some of the files.
    folder = Path(config).parent
    return folder if has_tokenizer(folder) and (not weights or _has_weights(folder)) else None


def _download(name: str, revision: str | None, weights: bool) -> Path:
    from huggingface_hub import snapshot_download

    def fetch(*patterns: str) -> Path:
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=[*patterns], ignore_patterns="*/*")
        )

    try:
        # The weights come last, so that a download which was cut short is never taken for a whole one.
        folder = fetch(*_SETTINGS, *_TOKENIZER, "*.py", "*.index.json")
        if weights and (folder / "config.json").is_file():
            fetch("model*.safetensors")
            if not _has_weights(folder):
                fetch(*(file.name for file in weight_files(folder)), "pytorch_model*.bin")
    # The hub's client raises the errors of whichever HTTP library its version is built on.
    except Exception as error:
        cause = one_line(error).partition(". ")[0]
        raise InputError(
            f"{name} is not a folder here, and could not be fetched from the hub ({cause}). "
            f"{_advice(Path(name))} A private or gated model needs: hf auth login"
        ) from error
    return folder
