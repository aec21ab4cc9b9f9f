"""A factory's keyword parameters are its options. Typed text is converted by their annotations."""

import inspect
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec

from harness.errors import InputError, unknown

_FLAGS = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}
# A mistyped file name must not become the prompt.
_FILE_NAME = re.compile(r".{1,240}\.(?:txt|md|ya?ml|json|j2|jinja2?|prompt)", re.IGNORECASE)


def option_names(factory: Callable[..., Any], skip: int = 0) -> list[str]:
    """The options that a factory names, after its first `skip` parameters."""
    parameters = list(inspect.signature(factory).parameters.values())[skip:]
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]


def option_help(factory: Callable[..., Any]) -> dict[str, str]:
    """Each entry under the `Args:` of a function's docstring, on one line, by its parameter's name."""
    entries = (inspect.getdoc(getattr(factory, "func", factory)) or "").partition("\nArgs:\n")[2]
    found = re.findall(r"^    (\w+)(?: \(.*?\))?:(.*(?:\n     .*)*)", entries, re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in found}


def takes_any_option(factory: Callable[..., Any]) -> bool:
    return any(each.kind is each.VAR_KEYWORD for each in inspect.signature(factory).parameters.values())


def bind(factory: Callable[..., Any], given: Mapping[str, Any], owner: str, skip: int = 0) -> dict[str, Any]:
    """Those of the given options that a factory names, converted, and its defaults for the others."""
    parameters = inspect.signature(factory, eval_str=True).parameters
    bound = {}
    for name in option_names(factory, skip):
        default, kind = parameters[name].default, parameters[name].annotation
        if name in given:
            if kind is inspect.Parameter.empty:
                kind = type(default) if isinstance(default, int | float | str) else Any
            bound[name] = convert(name, given[name], kind)
        elif default is inspect.Parameter.empty:
            flag = f"--{name}" if name == "data" else f"{'-M' if skip else '-T'} {name}=..."
            raise InputError(f"{owner} needs the option {name}. Give it with {flag}.")
        else:
            bound[name] = default
    return bound


def convert(name: str, value: Any, kind: Any) -> Any:
    """The value as the type that an annotation names."""
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    if any(each is Any or type(value) is each for each in kinds):
        return value
    for reading in _readings(value):
        for each in kinds:
            with suppress(msgspec.ValidationError, TypeError):
                return msgspec.convert(reading, each, strict=False, dec_hook=_from_text)
    choices = [str(choice) for each in kinds if get_origin(each) is Literal for choice in get_args(each)]
    if choices:
        raise unknown(name, str(value), choices)
    if any(get_origin(each) in (dict, Mapping) for each in kinds):
        # The value is not repeated, since a server's options may hold a key.
        raise InputError(
            f'The option {name} takes pairs such as a=b,c=d, or a JSON object such as {{"a": 1}}.'
        )
    words = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    wanted = next((words[each] for each in kinds if each in words), "a list such as a,b")
    raise InputError(f'The option {name} takes {wanted}, not "{str(value)[:200]}".')


def literal(value: Any) -> Any:
    """Typed text as the number, flag or JSON that it spells, for options that have no annotation."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value.lower() if value.lower() in ("true", "false") else value)
    return value


def one_or_more(names: Any, what: str) -> list[Any]:
    found = list(names) if isinstance(names, list | tuple) else [names]
    if not found:
        raise InputError(f"No {what} is named. Give one with --{what}.")
    return found


def text_or_file(value: str | Path, encoding: str | None = None) -> str:
    """An option's text as it is typed, or the contents of the file that it names."""
    from harness.tables import read_text

    is_name = isinstance(value, Path) or _FILE_NAME.fullmatch(str(value))
    if is_name or os.path.isfile(str(value)):  # noqa: PTH113 (Path's raises on a long text)
        return read_text(Path(value).expanduser(), encoding=encoding).strip()
    return str(value)


def refuse_unknown(given: Collection[str], known: Collection[str], kind: str, owner: str) -> None:
    for name in given:
        if name not in known:
            raise unknown(kind, name, known, owner)


def as_json(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options as they are stored. Paths are absolute, so that they hold from any folder."""

    def plain(value: Any) -> str:
        return str(value.resolve() if isinstance(value, Path) else getattr(value, "__name__", value))

    stored: dict[str, Any] = msgspec.to_builtins(dict(options), enc_hook=plain)
    return stored


def _readings(value: Any) -> Iterator[Any]:
    """What a value may stand for, the most literal first."""
    yield value
    if value is True:
        # A flag whose values are optional, such as --ray, given with none.
        yield []
    elif isinstance(value, os.PathLike | int | float):
        yield str(value)
    elif isinstance(value, list | tuple):
        yield [str(each) for each in value]
    elif isinstance(value, str):
        yield (spelt := literal(value))
        if isinstance(spelt, list):
            yield [str(each) for each in spelt]
        for number in (int, float):
            with suppress(ValueError):
                yield number(value)
        yield _FLAGS.get(value.strip().lower(), value.strip().lower())
        parts = [part.strip(" ") for part in re.split("[,，]", value) if part.strip(" ")]
        # A stop may well be a comma or a space.
        yield parts if parts or not value else [value]
        pairs = [re.split("[=:]", part, maxsplit=1) for part in parts]
        # Text that opens as JSON and is not JSON is a mistake.
        if all(len(pair) == 2 for pair in pairs) and not value.lstrip().startswith("{"):
            yield {key.strip(): each.strip() for key, each in pairs}


def _from_text(kind: type, value: Any) -> Any:
    if kind is Path and isinstance(value, str | Path):
        return Path(value).expanduser()
    return value
