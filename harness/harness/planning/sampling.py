"""Which items a limit keeps, and which serve as few-shot examples."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from harness.errors import InputError
from harness.files import fingerprint
from harness.prompts import Shot
from harness.tasks import Item

_MOST_LABELS = 20


def stratified_sample(items: Sequence[Item], count: int) -> list[Item]:
    """A fixed sample in which groups and labels have their shares. A larger one contains a smaller one."""
    if count >= len(items):
        return list(items)
    label = _label if _has_labels(items) else lambda _: ""
    groups = _grouped(sorted(items, key=lambda item: fingerprint(item.id)), lambda item: item.group)
    order = _interleaved([_interleaved(_grouped(group, label)) for group in groups])
    kept = {item.id for item in order[:count]}
    return [item for item in items if item.id in kept]


def with_samples(items: Sequence[Item], count: int) -> Sequence[Item]:
    """Each item `count` times, as one cluster."""
    if count == 1:
        return items
    return [
        replace(item, id=f"{item.id}#{number + 1}", sample=number, cluster=item.cluster or item.id)
        for item in items
        for number in range(count)
    ]


def covering_labels(examples: Sequence[Item]) -> Sequence[Item]:
    """The examples with one of each label before a second of any, if their answers are labels."""
    if not _has_labels(examples):
        return examples
    return [item for row in zip_longest(*_grouped(examples, _label)) for item in row if item]


def with_shots(items: Sequence[Item], examples: Sequence[Item], count: int, by_group: bool) -> list[Item]:
    """Each item with the first `count` examples that don't repeat it, so that most share one prefix."""
    pools: defaultdict[str, dict[tuple[str, ...], Shot]] = defaultdict(dict)
    for example in examples:
        # An example is one exchange, which would not make sense without its earlier turns.
        stands_alone = not (example.prompt.history or example.prompt.tool_turns or example.turns)
        if stands_alone and (answer := example.shot_answer or _label(example)):
            parts = example.prompt
            shot = Shot(parts.question, answer, parts.answer_start, parts.context)
            pools[example.group if by_group else ""].setdefault(_duplicate_key(example), shot)
    shown = []
    for item in items:
        own, pool = _duplicate_key(item), pools[item.group if by_group else ""]
        shots = tuple(islice((shot for key, shot in pool.items() if key != own), count))
        if len(shots) < count:
            raise InputError(
                f"Item {item.id} has {len(shots)} other answered single-turn examples for {count} shots. "
                "Lower --shots, or give more with -T shots_data=FILE."
            )
        shown.append(replace(item, prompt=replace(item.prompt, shots=shots)))
    return shown


def _label(item: Item) -> str:
    return item.expected[0] if item.expected else ""


def _has_labels(items: Sequence[Item]) -> bool:
    """Whether the answers are classes, as yes and no are, and not each item's own."""
    return bool(items[0].labels) or len(set(map(_label, items))) <= min(_MOST_LABELS, len(items) // 2)


def _grouped(items: Iterable[Item], key: Callable[[Item], str]) -> list[list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _interleaved(strata: Sequence[Sequence[Item]]) -> list[Item]:
    """One order in which every start holds each stratum in proportion to its size."""
    placed = []
    for stratum in strata:
        # A pseudo-random offset gives a small stratum its fair chance of an early place.
        offset = int(fingerprint([stratum[0].id, len(stratum)])[:8], 16) / 16**8
        placed += [((rank + offset) / len(stratum), item) for rank, item in enumerate(stratum)]
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]


def _duplicate_key(item: Item) -> tuple[str, ...]:
    """Equal for items that differ only in case, spacing and closing punctuation."""
    parts = (item.prompt.context, item.prompt.question, item.prompt.answer_start)
    return tuple("".join(part.casefold().split()).rstrip("?.!？。！") for part in parts)
