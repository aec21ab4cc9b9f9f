"""Worked examples for each item. An item never sees itself or its duplicate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from harness.errors import InputError
from harness.prompts import Shot
from harness.tasks import Item


def with_shots(items: Sequence[Item], examples: Sequence[Item], count: int, by_group: bool) -> list[Item]:
    """Each item with the first `count` examples that don't repeat it, so that most share one prefix."""
    pools: defaultdict[str, dict[tuple[str, ...], Shot]] = defaultdict(dict)
    for example in examples:
        if answer := example.shot_answer or next(iter(example.expected), ""):
            parts = example.prompt
            shot = Shot(parts.question, answer, parts.answer_start, parts.context)
            pools[example.group if by_group else ""].setdefault(_sameness(example), shot)
    shown = []
    for item in items:
        own, pool = _sameness(item), pools[item.group if by_group else ""]
        shots = tuple(islice((shot for key, shot in pool.items() if key != own), count))
        if len(shots) < count:
            raise InputError(
                f"Item {item.id} has {len(shots)} other answered examples for {count} shots. "
                "Lower --shots, or give more with -T shots_data=FILE."
            )
        shown.append(replace(item, prompt=replace(item.prompt, shots=shots)))
    return shown


def _sameness(item: Item) -> tuple[str, ...]:
    """Equal for items that differ only in case, spacing and a closing mark."""
    parts = (item.prompt.context, item.prompt.question, item.prompt.answer_start)
    return tuple("".join(part.casefold().split()).rstrip("?.!？。！") for part in parts)
