"""Names for things that would otherwise look alike, and for their files."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.files import fingerprint

_LONGEST_VALUE = 40


@dataclass(frozen=True)
class Name:
    text: str
    detail: str
    """What tells it from others with the same text."""
    slug: str
    """Safe in a file's name on any system, and the same from build to build."""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class Description:
    text: str
    key: object
    """Whatever identifies it, as JSON. Only its hash is published."""
    traits: Mapping[str, str]
    """Each is shown only where namesakes differ in it."""
    always: Sequence[str] = ()


def slug(text: str, key: object) -> str:
    words = re.findall(r"[a-z0-9]+", text.lower())
    return "-".join(filter(None, ["-".join(words)[:40].strip("-"), fingerprint(key)[:8]]))


def trait(name: str, value: str) -> str:
    return f"{name}={value if len(value) <= _LONGEST_VALUE else f'{value[:_LONGEST_VALUE]}…'}"


def tell_apart(things: Sequence[Description]) -> list[Name]:
    """A different name for each: by the traits that differ, and failing that by a hash."""
    namesakes = defaultdict(list)
    for thing in things:
        namesakes[thing.text, *thing.always].append(thing.traits)
    varying = {shared: differing(traits) for shared, traits in namesakes.items()}
    details = []
    for thing in things:
        names = varying[thing.text, *thing.always]
        details.append((*thing.always, *(shown for name, shown in thing.traits.items() if name in names)))
    counts = Counter((thing.text, detail) for thing, detail in zip(things, details, strict=True))
    return [
        Name(
            thing.text,
            ", ".join(
                [*detail, *[f"version {fingerprint(thing.key)[:6]}"] * (counts[thing.text, detail] > 1)]
            ),
            slug(thing.text, thing.key),
        )
        for thing, detail in zip(things, details, strict=True)
    ]


def differing(settings: Sequence[Mapping[str, object]]) -> set[str]:
    """The names whose value is not the same in all."""
    names = {name for each in settings for name in each}
    return {name for name in names if any(each.get(name) != settings[0].get(name) for each in settings)}
