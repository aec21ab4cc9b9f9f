"""Takes local paths and keys out of what is published. Of a path, only its last name stays."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness import Run
from harness.store import Manifest

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(
    r"(?:^|[_.-])(?:\w*key|token|secret|password|passwd|auth|authorization|credentials?|cookie)$", re.I
)
_KEY = re.compile(r"\b(?:sk-[\w*.-]{8,}|(?:hf|gh[pousr])_[A-Za-z0-9]{20,}|Bearer [\w.~+/=-]{8,})")
_OWN_KEY = re.compile(r"(?=.*[A-Za-z])[\w.~+/=:-]{12,}")
_PREFIX = re.compile(r"(?!file:)[a-z][a-z0-9_-]+:(?!//)")
_ROOT = r"(?:file://|~[\w.-]*|\.{1,2})?/+|[A-Za-z]:[/\\]+|\\\\(?=\w{2})|\.{1,2}\\+"
_WORD = r"""[^\s/\\"<>|*?:;,]+"""
_URL = r"(?P<scheme>(?!file:)[a-z][a-z0-9+]{1,15}://)(?:[^\s/]*@)?(?P<place>[^\s?#\"'<>]*)[^\s\"'<>]*"
# A folder's name may hold spaces, so in doubt a few words too many go.
_ROOTED = (
    rf"(?:(?<![\w/\\.<)\]])|(?<=[^\x00-\x7f])(?=/[A-Za-z]))(?:{_ROOT})"
    rf"(?:{_WORD}(?: {_WORD}){{0,4}}[/\\]+(?={_WORD}))+"
)
_RELATIVE_FILE = r"(?<![\w/\\.-])(?:[\w.-]+[/\\])+(?=[\w.-]+\.[A-Za-z][a-z0-9]{1,6}\b)"
_PLACES = re.compile(f"{_URL}|{_ROOTED}|{_RELATIVE_FILE}")
# Not the slash of "part 3/4" or "this / that".
_SEPARATOR = re.compile(r"(?<![\d ])[/\\]|[/\\](?![\d ])")
_PROSE = ("instruction", "template", "stop", "system")
"""Settings in which a slash is no sign of a path."""


def public_text(text: str, manifest: Manifest | None = None) -> str:
    """A message, such as an error. The paths that its run was given are known exactly, and go first."""
    if "/" in text or "\\" in text:
        for path in sorted(_given_paths(manifest), key=len, reverse=True) if manifest else ():
            text = text.replace(path, last_name(path))
        text = _PLACES.sub(lambda found: found["scheme"] + found["place"] if found["scheme"] else "", text)
    return _KEY.sub(HIDDEN, text)


def public_value(text: str) -> str:
    """A setting or a source, which may be a path as a whole."""
    prefix, rest = _split(text)
    return public_text(prefix + last_name(rest) if prefix != "hf:" and _is_path(rest) else text)


def public_spec(spec: str) -> str:
    """A model's spec. `a/b` may be a folder, so it keeps its `a` only where that is known to be an owner."""
    prefix, rest = _split(spec)
    if "://" in rest.removeprefix("file://"):
        return public_text(spec)
    owned = re.fullmatch(r"\w[\w.-]*/[\w.-]+", rest) and not os.path.lexists(rest)
    if owned and (prefix == "openai:" or _is_cached(rest)):
        return public_text(spec)
    return public_text(prefix + last_name(rest))


def _is_cached(hub_name: str) -> bool:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{hub_name.replace('/', '--')}").is_dir()


def public_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """Nested settings as flat text, under names such as `rag.corpus`."""
    return {
        public_text(name): HIDDEN if _SECRET_NAME.search(name) else _shown(value, name in _PROSE)
        for name, value in _flat(settings)
    }


def public_id(run: Run) -> str:
    """Enough for any command to find it. The rest of an id is made of names, which may be paths."""
    return run.id[:10]


def hide_own_keys(folder: Path) -> None:
    """A key in this environment has no shape to go by, but is known, so it is taken out of every file."""
    keys = {key for name, key in os.environ.items() if _SECRET_NAME.search(name) and _OWN_KEY.fullmatch(key)}
    for path in filter(Path.is_file, folder.rglob("*") if keys else ()):
        content = path.read_bytes()
        for key in map(str.encode, keys):
            if key in content:
                path.write_bytes(content := content.replace(key, HIDDEN.encode()))


def last_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def _shown(value: Any, prose: bool) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(_shown(each, prose) for each in value)
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={each}" for name, each in public_settings(value).items())
    if not (isinstance(value, str) and value.strip()):
        return json.dumps(value)
    return public_text(value) if prose else public_value(value)


def _flat(settings: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{above}{name}.")
        elif value is not None:
            yield f"{above}{name}", value


def _split(spec: str) -> tuple[str, str]:
    found = _PREFIX.match(spec)
    return (found[0], spec[found.end() :]) if found else ("", spec)


def _is_path(text: str) -> bool:
    return "://" not in text.removeprefix("file://") and "\n" not in text and bool(_SEPARATOR.search(text))


def _given_paths(manifest: Manifest) -> Iterator[str]:
    model = manifest.model
    given = (model.profile.settings, model.additions, manifest.task.options)
    values = [value for each in given for name, value in _flat(each) if name not in _PROSE]
    for value in (model.spec, model.profile.base, *values):
        if isinstance(value, str) and _is_path(path := _split(value)[1]) and last_name(path):
            yield path
