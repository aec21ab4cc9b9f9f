"""Reads the fields out of a reply that is JSON, is nearly JSON, or has a line for each."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from harness.tables.cells import SpeltNumber, leaves

Fields = dict[str, list[str]]

# Mending takes more than linear time, and what is this long and still broken is a model's loop.
_LONGEST_MENDED = 4000
_LOOP = re.compile(r"""(?=[{["'])(.{1,40}?)\1{8,}""", re.DOTALL)
_DECODER = json.JSONDecoder(parse_float=SpeltNumber, strict=False)
_ANOTHER_OBJECT = re.compile(r"[\s,]*(?=\{)")
_WIDE_MARKS = str.maketrans("｛｝［］“”", '{}[]""')
_WIDE_SEPARATOR = re.compile(r"(?<=[\"'\]}])\s?([：，])")
_LINE = re.compile(
    r"(?:^|[;；])[ \t]*+(?:[-*•]|\d+[.)、])?([^:：;；\n]{1,60}+)[:：]([^\n;；]*+)", re.MULTILINE
)
_LISTED = re.compile(r"[、，]|, ")
_EDGE = "\"'`*“”‘’《》「」<>.,;:!?。、"


def comparable(text: str) -> str:
    """A name or value without case, width, spaces, and the quotes or stops around it."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(_EDGE)


def read_fields(reply: str, names: Sequence[str]) -> Fields | None:
    """The values under each name, and under any others that stand beside them. None if it can't be read."""
    known = {_name(name): name for name in names}
    found: Fields = {}
    parsed = read_json(reply)
    with suppress(RecursionError):
        for name, value in _pairs(parsed, known):
            found.setdefault(name, []).extend(leaves(value))
    if found or parsed == {}:
        return found
    for name, values in _LINE.findall(reply):
        if _name(name) in known:
            found.setdefault(known[_name(name)], []).extend(leaves(_LISTED.split(values.strip(" *[]"))))
    return found or None


def read_json(reply: str) -> Any:
    """The object or list in a reply, with quotes, commas and brackets mended. None if there is none."""
    if '"' not in reply and "'" not in reply:
        reply = reply.translate(_WIDE_MARKS)
    start = reply.find("{")
    if start < 0 or reply[:start].rstrip().endswith("["):
        start = reply.rfind("[", 0, start) if start >= 0 else reply.find("[")
    if start < 0:
        return None
    with suppress(ValueError, RecursionError):
        value, end = _DECODER.raw_decode(reply, start)
        values = [value]
        while another := _ANOTHER_OBJECT.match(reply, end):
            value, end = _DECODER.raw_decode(reply, another.end())
            values.append(value)
        return values if values[1:] else value
    from json_repair import repair_json

    broken = _LOOP.sub(r"\1", reply[start : start + _LONGEST_MENDED].partition("```")[0])
    broken = _WIDE_SEPARATOR.sub(lambda mark: unicodedata.normalize("NFKC", mark[1]), broken)
    # Whatever stops the mending, the reply is one that can't be read.
    with suppress(Exception):
        return repair_json(broken, return_objects=True, skip_json_loads=True) or None
    return None


def _pairs(value: Any, known: dict[str, str]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        for each in value:
            yield from _pairs(each, known)
    elif isinstance(value, dict):
        texts = [each for each in value.values() if isinstance(each, str)]
        kinds = [text for text in texts if _name(text) in known]
        if any(_name(name) in known for name in value):
            yield from ((known.get(_name(name), str(name)), each) for name, each in value.items())
        elif len(kinds) == 1:  # {"type": "company", "text": "Acme"}
            yield known[_name(kinds[0])], [text for text in texts if text != kinds[0]]
        else:
            yield from _pairs(list(value.values()), known)


def _name(text: str) -> str:
    return comparable(text).replace("_", "").replace("-", "")
