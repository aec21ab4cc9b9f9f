"""Decides what a site may say. Keys never appear, local paths lose their folders, and other text is kept."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from harness import Contestant, Run, hub

HIDDEN = "[hidden]"

_SECRET = (
    r"(?:key|token|secret|passw(?:or)?d|passphrase|auth|authorization|bearer|jwt|credentials?|cookies?"
    r"|headers?|signature)"
)
_SECRET_NAME = re.compile(rf"{_SECRET}(?:$|[._-])", re.I)
_SECRET_VARIABLE = re.compile(rf"(?:key|(?:^|_){_SECRET})$", re.I)
# A mapping that was stored as text, with such a name in it.
_NESTED_SECRET = re.compile(rf"""^\s*[{{\[].*{_SECRET}(?:[_-]\w*)?\\?["']?\s*[:=,]""", re.I | re.S)
_KEY = re.compile(r"\b(?:sk-[\w*.-]{8,}|(?:hf|gh[pousr])_[A-Za-z0-9]{20,}|Bearer [\w.~+/=-]{8,})")
_OWN_KEY = re.compile(r"(?=.*[A-Za-z])[\w.~+/=:-]{12,}")

_PREFIX = re.compile(r"(?!file:)[a-z][a-z0-9_-]+:(?!//)")
_URL = r"(?P<scheme>(?!file:)[a-z][a-z0-9+]{1,15}://)(?:[^\s/]*@)?(?P<place>[^\s?#\"'<>]*)[^\s\"'<>]*"
_ROOT = r"(?:file://|~[\w.-]*|\.{1,2})?/+|[A-Za-z]:[/\\]+|\\\\(?=\w{2})|\.{1,2}\\+"
_WORD = r"""[^\s/\\"<>|*?:;,]+"""
# The folders of a path that starts at a root. A folder's name may hold spaces.
_FOLDERS = (
    rf"(?:(?<![\w/\\.<)\]])|(?<=[^\x00-\x7f])(?=/[A-Za-z]))(?:{_ROOT})"
    rf"(?:{_WORD}(?: {_WORD}){{0,4}}[/\\]+(?={_WORD}))+"
)
_URL_OR_FOLDERS = re.compile(f"{_URL}|{_FOLDERS}")
_TOP_FOLDER = re.compile(r"(?:[A-Za-z]:)?[/\\]+[^/\\]+[/\\]")
_FILE_NAME = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,7}(?:#.*)?$")

_PATH_OPTION = re.compile(r"(?:^|[._])(?:data|files?|paths?|dir|folder|corpus|reference|schema|documents?)$")
_MODEL_OPTION = re.compile(r"(?:^|[._])(?:model|base|tokenizer|grader|embedder|classifier|judge)$")
_TEXT_OPTIONS = {"instruction", "template", "stop", "system", "labels", "fields", "rubric", "answer_start"}
"""Options whose values are a person's words, whatever they look like."""
_ALLOWED_OPTIONS = {
    *("backend", "api", "dtype", "endpoint", "imported", "quantization", "reasoning_effort", "revision"),
    *("training", "rag", "data", "shots_data", "method", "primary", "scorers", "only_scorers", "encoding"),
    *("grader", "embedder", "classifier", "earlier run"),
}
"""Without item text, only these options' values are published, and other options' numbers and switches."""
_NUMBER_OR_SWITCH = re.compile(r"-?\d{1,9}(?:\.\d+)?(?:e-?\d+)?|true|false", re.I)


class Redactor:
    """Every name, setting and message passes through this on its way to the site."""

    def __init__(self, runs: Iterable[Run], item_text: bool) -> None:
        self.item_text = item_text
        known = [str(Path.home() / "x"), str(Path.cwd() / "x")]
        known += (path for run in runs for path in (str(run.folder), *_given_paths(run)))
        self._top_folders = tuple({found[0] for path in known if (found := _TOP_FOLDER.match(path))})
        self._groups: dict[str, dict[str, str]] = defaultdict(dict)
        self._raters: dict[str, str] = {}

    def text(self, text: str) -> str:
        """A person's or a scorer's words. Only paths under the runs' own top folders are shortened."""

        def shortened(found: re.Match[str]) -> str:
            return "" if found[0].removeprefix("file://").startswith(self._top_folders) else found[0]

        return _KEY.sub(HIDDEN, _URL_OR_FOLDERS.sub(shortened, text))

    def group(self, run: Run, name: str) -> str:
        """Groups come from the data, so without item text they are numbered as they are first met."""
        if self.item_text:
            return name
        numbered = self._groups[run.manifest.task.fingerprint]
        return numbered.setdefault(name, f"Group {len(numbered) + 1}")

    def rater(self, name: str) -> str:
        if self.item_text:
            return self.text(name)
        return self._raters.setdefault(name.casefold(), f"Rater {len(self._raters) + 1}")

    def settings(self, settings: Mapping[str, Any]) -> dict[str, str]:
        """Nested settings as flat text, under names such as `rag.corpus`."""
        allowed = {
            name: value if self.item_text or value is None or _is_allowed(name, value) else HIDDEN
            for name, value in settings.items()
        }
        return {name: self._setting(name, value) for name, value in _flat(allowed)}

    def _setting(self, name: str, value: Any) -> str:
        if _SECRET_NAME.search(name) or (isinstance(value, str) and _NESTED_SECRET.search(value)):
            return HIDDEN
        if isinstance(value, list | tuple):
            return ", ".join(self._setting(name, each) for each in value)
        if isinstance(value, Mapping):
            return ", ".join(f"{inner}={self._setting(inner, each)}" for inner, each in _flat(value))
        if not (isinstance(value, str) and value.strip()):
            return json.dumps(value)
        if name.partition(".")[0] in _TEXT_OPTIONS:
            return self.text(value)
        if _MODEL_OPTION.search(name):
            return public_spec(value)
        return _public_path(value) if _names_a_path(name, value) or "://" in value else self.text(value)


def public_message(text: str, run: Run | None = None) -> str:
    """An error or a note, in which a path from a root is a local one, and a URL may carry credentials."""
    for path in sorted(_given_paths(run), key=len, reverse=True) if run and re.search(r"[/\\]", text) else ():
        text = text.replace(path, last_name(path))
    text = _URL_OR_FOLDERS.sub(
        lambda found: found["scheme"] + found["place"] if found["scheme"] else "", text
    )
    return _KEY.sub(HIDDEN, text)


def public_source(source: str) -> str:
    """Where a passage is from: a file, a URL, or whatever an application calls it."""
    return (
        _public_path(source) if _is_path(source) or _FILE_NAME.search(source) or "://" in source else source
    )


def public_spec(spec: str) -> str:
    """A model's spec, with only the last name of a local path."""
    path = local_path(Contestant(spec))
    return public_message(spec.replace(path, last_name(path)) if path else spec)


def local_path(model: Contestant) -> str:
    """The file or folder that the model's spec names, or "" for a model on the hub or behind an API."""
    prefix, name = _split(model.spec)
    if prefix not in ("", "hf:", "vllm:", "answers:"):
        # A server's name for its model is no path here, though it may be one there.
        return name if re.match(_ROOT, name) or (prefix != "openai:" and _is_path(name)) else ""
    if prefix == "answers:":
        return "" if name.startswith("hf:") else name
    # `a/b` is a folder unless it is known to be on the hub. Format 1 recorded no revision.
    cached = hub.is_repo_id(name) and not os.path.lexists(name) and hub.is_cached(name)
    return "" if (model.profile.revision or cached) and not re.match(_ROOT, name) else name


def public_id(run: Run) -> str:
    """Enough for any command to find it. The rest of an id is made of names, which may be paths."""
    return run.id[:10]


def hide_own_keys(folder: Path) -> None:
    """Remove the values of this environment's secret variables from every file, whatever their format."""
    keys = {
        key for name, key in os.environ.items() if _SECRET_VARIABLE.search(name) and _OWN_KEY.fullmatch(key)
    }
    for path in filter(Path.is_file, folder.rglob("*") if keys else ()):
        content = path.read_bytes()
        for key in map(str.encode, keys):
            if key in content:
                path.write_bytes(content := content.replace(key, HIDDEN.encode()))


def last_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def _is_allowed(name: str, value: Any) -> bool:
    return name in _ALLOWED_OPTIONS or (
        name not in _TEXT_OPTIONS and bool(_NUMBER_OR_SWITCH.fullmatch(str(value)))
    )


def _public_path(text: str) -> str:
    prefix, rest = _split(text)
    remote = prefix == "hf:" or "://" in rest.removeprefix("file://")
    return public_message(text if remote else prefix + last_name(rest))


def _names_a_path(name: str, value: str) -> bool:
    is_text = name.partition(".")[0] in _TEXT_OPTIONS or value.startswith(("{", "["))
    return not is_text and bool(_PATH_OPTION.search(name) or _is_path(value))


def _is_path(text: str) -> bool:
    path = _split(text)[1]
    return bool(last_name(path)) and bool(re.match(_ROOT, path) or os.path.lexists(path))


def _flat(settings: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{above}{name}.")
        elif value is not None:
            yield f"{above}{name}", value


def _split(spec: str) -> tuple[str, str]:
    found = _PREFIX.match(spec)
    return (found[0], spec[found.end() :]) if found else ("", spec)


def _given_paths(run: Run) -> list[str]:
    model = run.manifest.model
    given = (model.profile.settings, model.additions, run.manifest.task.options)
    paths = [
        _split(value)[1]
        for settings in given
        for name, value in _flat(settings)
        if isinstance(value, str) and "://" not in value and _names_a_path(name, value)
    ]
    paths += [local_path(model), local_path(Contestant(model.profile.base))]
    return [path for path in paths if last_name(path) not in ("", path)]
