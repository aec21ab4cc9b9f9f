"""A checkpoint's files: finding, inspecting and hashing them without torch, and naming their faults.

A checkpoint is a folder that `save_pretrained` wrote, or one GGUF file.
"""

import json
import math
import pickle
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from harness import InputError, hub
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
_MAX_SETTINGS_BYTES = 128 << 20
# In the order in which transformers looks for them.
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
# Each precision's name in a safetensors header and in a pickle.
_SAVED_DTYPES = {
    "bfloat16": ("BF16", b"BFloat16Storage"),
    "float16": ("F16", b"HalfStorage"),
    "float32": ("F32", b"FloatStorage"),
}
# Files that tell why a folder has no weights that transformers can load, and what to do about it.
_OTHER_FORMATS = (
    (
        ("*.distcp", "pytorch_model_fsdp*"),
        "holds FSDP shards. Merge them with `accelerate merge-weights SHARDS OUT`, "
        "and put config.json and the tokenizer beside the result.",
    ),
    (
        ("model_world_size_*_rank_*.pt",),
        "holds verl's FSDP shards. Merge them with `python -m verl.model_merger merge --backend fsdp`.",
    ),
    (
        ("zero_to_fp32.py", "*_model_states.pt", "global_step*/*_model_states.pt"),
        "holds DeepSpeed ZeRO shards. Merge them with the zero_to_fp32.py that DeepSpeed saved, "
        "and put config.json and the tokenizer beside the result.",
    ),
    (
        ("adapters.safetensors", "adapters.npz"),
        "holds an MLX adapter, which peft can't load. Merge it with `mlx_lm.fuse --dequantize`, "
        "and name the result.",
    ),
    (
        ("consolidated*.safetensors", "consolidated.*.pth"),
        "holds weights in Mistral's or Meta's own format. Use the same model in transformers' format.",
    ),
)


def locate(name: str, revision: str | None = None) -> Path:
    """The folder of a model: `name` itself, or the hub's copy in the cache, downloaded if need be."""
    folder = _folder(name, revision, weights=True)
    absent = [file.name for file in weight_files(folder) if not file.is_file()]
    if absent:
        refuse_other_formats(folder, name)
    if not (folder / "config.json").is_file():
        inner = sorted(each.parent for each in folder.glob("*/config.json"))
        advice = f"Did you mean {inner[-1]}?" if inner else "Name a folder written by save_pretrained."
        raise InputError(f"{name} has no config.json. {advice}")
    if absent:
        raise InputError(f"{name} lacks its weights ({absent[0]}). Copy or save the whole model again.")
    return folder


def locate_gguf(name: str, revision: str | None = None) -> Path:
    """A GGUF file, by its path or as `owner/repository/file.gguf` on the hub."""
    path, parts = Path(name).expanduser(), name.split("/", 2)
    repo = "/".join(parts[:2])
    if not path.exists() and len(parts) == 3 and hub.is_repo_id(repo) and not Path(parts[0]).exists():
        path = hub.cached_file(repo, parts[2], revision) or hub.download_file(
            repo, parts[2], revision=revision
        )
    elif revision:
        raise no_revision(name)
    if not path.is_file():
        guess = nearest(path.name, (each.name for each in path.parent.glob("*.gguf")))
        raise InputError(
            f"{name} does not exist. " + (f"Did you mean {guess}?" if guess else "Check the path.")
        )
    if re.search(r"-\d{5}-of-\d{5}$", path.stem):
        raise InputError(
            f"{name} is one part of a split model. Join the parts with `llama-gguf-split --merge`."
        )
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise InputError(f"{name} is not a GGUF file. Export or download it again.")
    return path


def locate_tokenizer(name: str) -> Path:
    """The folder of a tokenizer, without fetching the weights beside it."""
    return _folder(name, None, weights=False)


def is_gguf(path: Path) -> bool:
    return path.suffix.lower() == ".gguf" and not path.is_dir()


def has_tokenizer(path: Path) -> bool:
    return is_gguf(path) or bool(_matching(path, _VOCABULARIES))


def weight_files(path: Path) -> list[Path]:
    """The files that transformers would load the weights from."""
    if is_gguf(path):
        return [path]
    first = next((path / name for name in _WEIGHTS if (path / name).is_file()), path / _WEIGHTS[0])
    if first.suffix != ".json":
        return [first]
    shards = read_settings(first).get("weight_map")
    if not isinstance(shards, dict) or not shards:
        raise InputError(f"{first} lists no weights. Copy or save the model again.")
    return [path / name for name in sorted(set(map(str, shards.values())))]


def read_settings(file: Path) -> dict[str, Any]:
    """One of a model's or a LoRA adapter's JSON files."""
    try:
        settings = json.loads(read_bytes(file, _MAX_SETTINGS_BYTES))
    except RecursionError:
        raise too_deep(str(file)) from None
    except ValueError as error:
        raise InputError(f"{file} can't be loaded ({one_line(error)}). Check that it is whole.") from error
    if not isinstance(settings, dict):
        raise InputError(f"{file} can't be loaded, as it holds no JSON object. Save it again.")
    check_depth(settings, str(file))
    return settings


def configuration(path: Path) -> dict[str, Any]:
    """A folder's config.json. Empty for a GGUF file."""
    return {} if is_gguf(path) else read_settings(path / "config.json")


def quantization(path: Path) -> dict[str, Any]:
    """How the weights are quantized, as config.json says. Empty if they are not."""
    config = configuration(path)
    found = config.get("quantization_config") or (config.get("text_config") or {}).get("quantization_config")
    if "quant_method" not in (found or {}) and "bits" in (config.get("quantization") or {}):
        raise InputError(
            f"{path} is quantized by MLX, which transformers can't load. "
            "Convert it with `mlx_lm.convert --dequantize`, and name the result."
        )
    return dict(found or {})


def tensor_headers(file: Path) -> dict[str, tuple[str, list[int]]]:
    """Each tensor's dtype and shape in a safetensors file. Empty for another or a damaged file."""
    with suppress(SafetensorError), safe_open(file, framework="numpy") as opened:
        slices = {name: opened.get_slice(name) for name in opened.keys()}  # noqa: SIM118
        return {name: (each.get_dtype(), each.get_shape()) for name, each in slices.items()}
    return {}


def saved_dtype(path: Path) -> str:
    """The precision of most of the weights. A quantized model's is the one that its configuration states."""
    if is_gguf(path):
        return "float32"
    file, sizes = weight_files(path)[0], Counter[str]()
    for stored, shape in tensor_headers(file).values():
        sizes.update(
            {dtype: math.prod(shape) for dtype, names in _SAVED_DTYPES.items() if stored == names[0]}
        )
    if file.suffix == ".bin" and zipfile.is_zipfile(file):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
            listing = b"".join(
                archive.read(name) for name in archive.namelist() if name.endswith("/data.pkl")
            )
            sizes.update(dtype for dtype, names in _SAVED_DTYPES.items() if names[1] in listing)
    config = configuration(path)
    sections = (config, config.get("text_config") or {})
    stated = [each[key] for each in sections for key in ("dtype", "torch_dtype") if each.get(key) in DTYPES]
    found = [dtype for dtype, _ in sizes.most_common(1)]
    return str([*(stated + found if quantization(path) else found + stated), "float32"][0])


def weights_identity(path: Path) -> dict[str, str]:
    """Hashes of the weights, and of the settings and code that say how they are used."""
    if is_gguf(path):
        return {"gguf": digest(path)}
    # transformers also applies a LoRA adapter that it finds beside the weights.
    return _digests([*weight_files(path), *_matching(path, (*_SETTINGS, "*.py", "adapter_*"))])


def tokenizer_identity(path: Path) -> dict[str, str]:
    """Hashes of the tokenizer and its chat template."""
    return weights_identity(path) if is_gguf(path) else _digests(_matching(path, _TOKENIZER))


def refuse_other_formats(folder: Path, name: str) -> None:
    """Name the cause, if a folder's weights are in a format that transformers does not load."""
    for patterns, message in _OTHER_FORMATS:
        if any(any(folder.glob(pattern)) for pattern in patterns):
            raise InputError(f"{name} {message}")
    if exported := _matching(folder, ["*.gguf"]):
        raise InputError(f"{name} holds its weights as GGUF. Name the file itself, such as {exported[0]}.")


def refuse_ungathered(file: Path) -> None:
    """A process of a sharded training that saves by itself writes empty or flattened tensors."""
    headers = tensor_headers(file)
    if any(shape == [0] and name.endswith("weight") for name, (_, shape) in headers.items()):
        raise InputError(
            f"{file} has empty tensors, so it was saved under ZeRO-3 or FSDP without gathering the shards. "
            "Save it with trainer.save_model(), or merge the checkpoint's shards."
        )
    if any("_flat_param" in name or "_fsdp_wrapped_module" in name for name in headers):
        raise InputError(
            f'{file} holds FSDP\'s own tensors. Save it with the state dict type "FULL_STATE_DICT".'
        )


def no_revision(name: str) -> InputError:
    return InputError(f"{name} is a local path, and only a model on the hub has a revision. Leave it out.")


@contextmanager
def explain_load_errors(path: Path) -> Iterator[None]:
    """Turn whatever stops transformers from loading a checkpoint into one line that names it."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        yield
    except (InputError, MemoryError):
        raise
    # The errors of json, pickle, safetensors, tokenizers and torch have no common base.
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{path} needs its own Python code to load. If you trust it, add -M trust_remote_code=true."
            ) from error
        raise InputError(
            f"{path} can't be loaded ({one_line(error)}). {load_advice(error)}".strip()
        ) from error


def load_advice(error: Exception) -> str:
    """What to do about a library's error, where its kind says so."""
    if isinstance(error, ImportError):
        return "Install the package that it needs."
    if "does not recognize this architecture" in str(error):
        return "It needs a newer transformers."
    if "GGUF" in str(error) and "support" in str(error):
        return "Serve it with llama-server, and use --model openai:NAME --base-url URL."
    damage = (SafetensorError, json.JSONDecodeError, pickle.UnpicklingError, EOFError)
    cut_short = isinstance(error, damage) or any(word in str(error) for word in ("EOF", "zip archive"))
    return "Check that it is whole." if cut_short else ""


def _has_weights(folder: Path) -> bool:
    return all(file.is_file() for file in weight_files(folder))


def _digests(files: Iterable[Path]) -> dict[str, str]:
    return {file.name: digest(file) for file in files}


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern) if file.is_file()})


def _folder(name: str, revision: str | None, *, weights: bool) -> Path:
    path = Path(name).expanduser()
    if hub.is_repo_id(name):
        try:
            return _cached(name, revision, weights) or _download(name, revision, weights)
        except hub.HubError as error:
            guess = _did_you_mean(path)
            raise InputError(
                f"There is no folder {name}. {guess} {error}" if guess else str(error)
            ) from error
    if path.is_file():
        raise InputError(
            f"{name} is not a model's folder. Name the folder that holds config.json and the weights."
        )
    if not path.is_dir():
        raise InputError(f"{name} is not a model's folder. {_did_you_mean(path) or 'Check how it is spelt.'}")
    if revision:
        raise no_revision(name)
    return path


def _did_you_mean(path: Path) -> str:
    guess = nearest(path.name, (each.name for each in path.parent.glob("*/")))
    return f"Did you mean {path.with_name(guess)}?" if guess else ""


def _cached(name: str, revision: str | None, weights: bool) -> Path | None:
    if not (config := hub.cached_file(name, "config.json", revision)):
        return None
    # Another program may have fetched only some of the files.
    folder = config.parent
    return folder if has_tokenizer(folder) and (not weights or _has_weights(folder)) else None


def _download(name: str, revision: str | None, weights: bool) -> Path:
    # The weights come last, so that a download which was cut short is never taken for a whole one.
    folder = hub.download(name, *_SETTINGS, *_TOKENIZER, "*.py", "*.index.json", revision=revision)
    if weights and (folder / "config.json").is_file():
        hub.download(name, "model*.safetensors", revision=revision)
        if not _has_weights(folder):
            shards = [file.name for file in weight_files(folder)]
            hub.download(name, *shards, "pytorch_model*.bin", revision=revision)
    return folder
