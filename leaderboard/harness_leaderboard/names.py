"""Names for things that would otherwise look alike, and for their files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from harness.files import fingerprint

_LONGEST_VALUE = 40


@dataclass(frozen=True)
class DisplayName:
    text: str
    detail: str
    """What tells it from others with the same text."""
    slug: str
    """Safe in a file's name on any system, and the same from build to build."""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class NameParts:
    text: str
    key: object
    """Whatever identifies it, as JSON. Only its hash is published."""
    settings: Mapping[str, str]
    """Each is shown only where things with the same text differ in it."""
    always: Sequence[str] = ()


def slug(text: str, key: object) -> str:
    words = re.findall(r"[a-z0-9]+", text.lower())
    return "-".join(filter(None, ["-".join(words)[:40].strip("-"), fingerprint(key)[:8]]))


def setting_text(name: str, value: str) -> str:
    return f"{name}={value if len(value) <= _LONGEST_VALUE else f'{value[:_LONGEST_VALUE]}…'}"


def distinct_names(things: Sequence[NameParts]) -> list[DisplayName]:
    """A different name for each: by the settings that differ, and failing that by a hash."""
    alike = defaultdict(list)
    for thing in things:
        alike[thing.text, *thing.always].append(thing.settings)
    varying = {shared: differing(settings) for shared, settings in alike.items()}
    details = []
    for thing in things:
        names = varying[thing.text, *thing.always]
        details.append((*thing.always, *(shown for name, shown in thing.settings.items() if name in names)))
    counts = Counter((thing.text, detail) for thing, detail in zip(things, details, strict=True))
    found = []
    for thing, detail in zip(things, details, strict=True):
        version = [f"version {fingerprint(thing.key)[:6]}"] if counts[thing.text, detail] > 1 else []
        found.append(DisplayName(thing.text, ", ".join([*detail, *version]), slug(thing.text, thing.key)))
    return found


def shortest_endings(paths: Iterable[str]) -> dict[str, str]:
    """For each path, its last name with as few of its folders as tell it from the others."""
    parts = {path: _path_parts(path) for path in paths}
    endings = Counter(own[start:] for own in set(parts.values()) for start in range(len(own)))
    return {
        path: "/".join(next((own[-n:] for n in range(1, len(own)) if endings[own[-n:]] == 1), own))
        for path, own in parts.items()
    }


def differing(settings: Sequence[Mapping[str, object]]) -> set[str]:
    """The names whose value is not the same in all."""
    names = {name for each in settings for name in each}
    return {name for name in names if any(each.get(name) != settings[0].get(name) for each in settings)}


def _path_parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\]", path) if part not in ("", "."))
