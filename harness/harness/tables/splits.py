"""Which files of a dataset make up a configuration and split, by the Hugging Face hub's conventions."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from harness.errors import InputError, one_line, unknown
from harness.tables.formats import SUFFIXES, suffix_of

# In the order of preference for evaluation.
_SPLITS = {
    "test": ("test", "testing", "eval", "evaluation"),
    "validation": ("validation", "valid", "val", "dev"),
    "train": ("train", "training"),
}
_USUAL_NAME = {word: split for split, words in _SPLITS.items() for word in words}
_SHARD = re.compile(r"data/(\w+)-\d{5}-of-\d{5}")
_NOT_DATA = {"config.json", "dataset_dict.json", "dataset_info.json", "dataset_infos.json", "state.json"}


def choose_files(
    name: str, files: Sequence[str], card: str, picks: Sequence[str], split: str | None
) -> list[str]:
    """`card` is the README, `picks` is what followed the name, and `split` applies if `picks` names none."""
    tables = sorted(filter(_is_table, files))
    if not tables:
        raise InputError(f"{name} holds no table files ({', '.join(SUFFIXES)}). Export it to one of those.")
    if len(picks) > 2:
        raise InputError(f"Too many parts follow {name}. Write NAME, NAME:SPLIT or NAME:CONFIG:SPLIT.")
    configs = _configs(name, card, tables)
    default = configs.get("default") or (next(iter(configs.values())) if len(configs) == 1 else None)
    rest = list(picks)
    if len(rest) == 2 or (rest and not _find_split(rest[0], default or _USUAL_NAME)):
        splits = _named_config(name, rest.pop(0), configs, tables)
    elif default:
        splits = default
    else:
        first = next(iter(configs))
        raise InputError(
            f'{name} has several configurations ({", ".join(configs)[:300]}). Add one: "{name}:{first}".'
        )
    wanted = rest[0] if rest else split
    if wanted is None:
        usual = (found for each in _SPLITS if (found := _find_split(each, splits)))
        chosen = next(usual, next(iter(splits)) if len(splits) == 1 else None)
    else:
        chosen = _find_split(wanted, splits)
    if chosen is None:
        lack = f'no split "{wanted}"' if wanted else "several splits"
        raise InputError(
            f'{name} has {lack} (found: {", ".join(splits)}). Add one after a colon: ":{min(splits)}".'
        )
    return _one_copy_of_each(splits[chosen])


def _is_table(file: str) -> bool:
    parts = file.split("/")
    hidden = any(part.startswith((".", "__", "~$")) for part in parts)
    return suffix_of(file) in SUFFIXES and parts[-1] not in _NOT_DATA and not hidden


def _find_split(wanted: str, splits: dict[str, Any]) -> str | None:
    """The split of that name, or else the one with another name for it, such as "dev" for "validation"."""
    names = (wanted, *_SPLITS.get(_USUAL_NAME.get(wanted, ""), ()))
    return next((each for each in names if each in splits), None)


def _configs(name: str, card: str, tables: list[str]) -> dict[str, dict[str, list[str]]]:
    """The files of each split of each configuration."""
    front = re.match(r"\s*---\n(.*?)\n---", card, re.DOTALL)
    if not front or "configs:" not in front[1]:
        return {"default": _splits_by_name(tables)}
    import yaml

    configs = {}
    try:
        for config in yaml.safe_load(front[1]).get("configs") or [{"config_name": "default"}]:
            splits = {split: found for split, found in _declared_splits(config, tables).items() if found}
            if splits:
                configs[str(config["config_name"])] = splits
                if config.get("default"):
                    configs["default"] = splits
    except (yaml.YAMLError, RecursionError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"The configs in the README.md of {name} can't be read ({one_line(error)})."
        ) from None
    if not configs:
        raise InputError(f"The configs in the README.md of {name} match none of its files. Fix their paths.")
    return configs


def _declared_splits(config: dict[str, Any], tables: list[str]) -> dict[str, list[str]]:
    def matching(patterns: str | list[str]) -> list[str]:
        listed = [patterns] if isinstance(patterns, str) else patterns
        full = [PurePosixPath(config.get("data_dir", ""), pattern).parts for pattern in listed]
        return [file for file in tables if any(_matches(file.split("/"), pattern) for pattern in full)]

    declared = config.get("data_files")
    if not declared:
        return _splits_by_name(matching("**"))
    if isinstance(declared, list) and isinstance(declared[0], dict):
        return {str(each["split"]): matching(each["path"]) for each in declared}
    return {"train": matching(declared)}


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not parts or not pattern:
        return not parts and not pattern
    if pattern[0] == "**":
        return any(_matches(parts[skip:], pattern[1:]) for skip in range(len(parts) + 1))
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _splits_by_name(tables: list[str]) -> dict[str, list[str]]:
    """A folder's name counts before the file's. Files that name no split count only if none does."""
    splits: dict[str, list[str]] = {}
    for file in tables:
        shard = _SHARD.match(file)
        words = [word for word in re.split(r"[-._ /0-9]", file.lower()) if word in _USUAL_NAME]
        if shard or words:
            splits.setdefault(shard[1] if shard else words[0], []).append(file)
    return splits or {"train": tables}


def _named_config(
    name: str, pick: str, configs: dict[str, dict[str, list[str]]], tables: list[str]
) -> dict[str, list[str]]:
    """A declared configuration, or else the files that have this path, folder or name."""
    if pick in configs:
        return configs[pick]
    names = {file: {file, *file.split("/"), PurePosixPath(file).name.partition(".")[0]} for file in tables}
    if found := [file for file in tables if pick in names[file]]:
        return _splits_by_name(found)
    splits = {split for config in configs.values() for split in config}
    raise unknown("configuration, split or file", pick, splits.union(configs, *names.values()), name)


def _one_copy_of_each(files: list[str]) -> list[str]:
    """Datasets often hold the same table in two formats."""
    best: dict[str, str] = {}
    for file in sorted(files, key=lambda file: SUFFIXES.index(suffix_of(file))):
        best.setdefault(file.removesuffix(".gz").rpartition(".")[0], file)
    return sorted(best.values())
