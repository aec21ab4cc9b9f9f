"""What the values in a study's file stand for: `$name`, `bundled:NAME` and relative paths."""

import os.path
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

from harness import InputError
from harness.errors import unknown
from harness.options import convert, literal, refuse_unknown
from harness.planning import MAX_CHARACTERS, MAX_VALUES
from harness.tables import data_path

T = TypeVar("T")

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_REFERENCE = re.compile(rf"\$(\$|{NAME.pattern})")
_FILE_KEYS = {
    *("data", "shots_data", "reference", "replay", "poor", "held_out", "rag"),
    *("corpus", "rounds", "reddit", "cloze", "qa", "rows", "behind"),
}
# The keys under these are the user's or a server's own words, which may look like ours.
_OWN_WORDS = ("columns", "where", "extra", "metadata")
_ADDRESSES = ("hf:", "http://", "https://")
# These take a file or a name, and it is a file where there is one.
_FILE_OR_NAME_KEYS = {
    *("model", "judge", "embedder", "classifier", "tokenizer", "base", "smart_filter", "whisper"),
    *("task", "rubric", "criteria"),
}


@dataclass(frozen=True)
class _Variable:
    value: Any
    typed: bool
    """It comes from the command line, so its paths start at the working folder and its `$` is no sign."""


@dataclass
class Scope:
    """The names that a value may use. Data steps and stages join as they are read."""

    folder: Path
    variables: dict[str, _Variable]
    unset: list[str]
    """Variables with no default that were not given. Each stands as `<name>`."""
    outputs: dict[str, Path] = field(default_factory=dict)
    _values: int = 0
    _characters: int = 0

    @classmethod
    def of(cls, folder: Path, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> "Scope":
        refuse_unknown(given, defaults, "variable", "this study")
        unset = [name for name, value in defaults.items() if value in (None, []) and name not in given]
        variables = {name: _Variable(value, False) for name, value in defaults.items()}
        variables |= {name: _Variable(f"<{name}>", True) for name in unset}
        for name, value in given.items():
            variables[name] = _Variable(_like(name, value, defaults[name]), True)
        return cls(folder, variables, unset)

    def define(self, name: str, output: Path) -> None:
        if name in self.variables or name in self.outputs:
            raise InputError(f'"{name}" is also the name of a variable or an earlier step. Rename one.')
        self.outputs[name] = output

    def resolve(self, value: Any, key: str = "", within: str = "") -> Any:
        """The value with its names replaced and its paths absolute. A key with an empty value is left out."""
        self._count(value)
        if isinstance(value, Mapping):
            own = key in _OWN_WORDS
            found = {
                name: self.resolve(each, key if own else name, within)
                for name, each in (value if own else options_in(value)).items()
            }
            return {name: each for name, each in found.items() if each is not None}
        if isinstance(value, list):
            members = (self.resolve(each, key, within) for each in value)
            return [each for member in members for each in listed(member)]
        if not isinstance(value, str):
            return value
        start = _REFERENCE.match(value)
        variable = self._variable(start[1], within) if start else None
        if start and variable and start[0] == value:
            if variable.value == "":
                return None
            if not variable.typed:
                return self.resolve(variable.value, key, start[1])
            return self._placed(variable.value, key, Path.cwd())
        text = _REFERENCE.sub(lambda found: self._count(self._text(found[1], within)), value)
        return self._placed(text, key, Path.cwd() if variable and variable.typed else self.folder)

    def _count(self, value: T) -> T:
        """Variables can multiply a small file, as aliases can."""
        self._values += 1
        self._characters += len(value) if isinstance(value, str) else 0
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise InputError(
                f"With its variables written out, it has over {MAX_VALUES:,} values or "
                f"{MAX_CHARACTERS:,} characters. Make it simpler."
            )
        return value

    def _variable(self, name: str, within: str) -> _Variable | None:
        if within and name in self.variables:
            raise InputError(f"The variable {within} uses the variable {name}. Write its value out.")
        return self.variables.get(name)

    def _text(self, name: str, within: str) -> str:
        if name == "$":
            return name
        if variable := self._variable(name, within):
            if variable.typed or not isinstance(variable.value, str):
                return ", ".join(map(str, listed(variable.value)))
            return _REFERENCE.sub(lambda found: self._text(found[1], name), variable.value)
        if name not in self.outputs:
            known = (f"${each}" for each in (*self.variables, *self.outputs))
            raise unknown("variable or earlier step", f"${name}", known)
        return str(self.outputs[name])

    def _placed(self, value: Any, key: str, start: Path) -> Any:
        if isinstance(value, list):
            return [self._placed(each, key, start) for each in value]
        if not isinstance(value, str) or not value or mentions(value, [f"<{each}>" for each in self.unset]):
            return value
        prefix, colon, rest = value.partition(":")
        if colon and prefix == "bundled":
            return str(data_path(value))
        if colon and key == "model" and prefix.isidentifier() and rest:
            return f"{prefix}:{self._placed(rest, 'data' if prefix == 'answers' else 'base', start)}"
        path = os.path.normpath(start / os.path.expanduser(value))  # noqa: PTH111 (Path's may raise)
        is_file = (
            value.startswith(("./", "../", "~/"))
            or (key in _FILE_KEYS and not value.startswith(_ADDRESSES))
            or (key == "task" and value.lower().endswith((".yaml", ".yml")))
            or (key in _FILE_OR_NAME_KEYS - {"task"} and os.path.exists(path))  # noqa: PTH110 (as above)
        )
        return path if is_file else value


def options_in(entry: Mapping[Any, Any]) -> dict[str, Any]:
    """Keys may be spelt as flags are."""
    return {str(key).strip().lower().replace("-", "_"): value for key, value in entry.items()}


def holds(condition: Any) -> bool:
    """Whether a value is neither empty nor a word for false."""
    with suppress(InputError):
        return bool(condition and convert("if", condition, bool))
    return True


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def mentions(value: Any, starts: Collection[str]) -> bool:
    """Whether any text in a value starts with one of these."""
    return any(text.startswith(tuple(starts)) for text in _texts(value))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif is_dataclass(value):
        yield from _texts(vars(value))
    elif isinstance(value, Mapping | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)


def _like(name: str, value: Any, default: Any) -> Any:
    """What was typed, read as the variable's default suggests."""
    if isinstance(value, list | tuple):
        return [str(each) if isinstance(each, Path) else each for each in value]
    value = str(value) if isinstance(value, Path) else value
    if isinstance(default, list) and isinstance(value, str):
        return [value] if os.path.exists(value) else convert(name, value, list[str])  # noqa: PTH110
    if isinstance(default, bool):
        return convert(name, value, bool)
    return value if default is None or isinstance(default, str) else literal(value)
