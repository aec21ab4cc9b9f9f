"""lm-eval's documents as items. Evaluated and imported runs get equal items, so they can be compared."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harness import Item, Prompt, likeliest
from harness.files import fingerprint

_SCORING_KEYS = ("output_type", "metric_list", "filter_list", "process_results", "repeats")


@dataclass(frozen=True)
class Group:
    tasks: Sequence[str]
    by_size: Mapping[str, bool]
    """The metrics that lm-eval gives for the group, and whether each weighs a task by its size."""


@dataclass(frozen=True)
class Layout:
    """The tasks of one run, and the groups that they fall into."""

    name: str
    tasks: Sequence[str]
    groups: Mapping[str, Group]

    @property
    def by_size(self) -> Mapping[str, bool]:
        return self.groups[self.name].by_size if self.name in self.groups else {}

    def item(
        self, task: str, number: int, doc: Any, target: Any, question: str, choices: Sequence[str]
    ) -> Item:
        several = len(self.tasks) > 1
        return Item(
            id=f"{task}-{number}" if several else str(number),
            prompt=Prompt.raw(question),
            expected=_expected(str(target), choices),
            group=task if several else "",
            tags=self._tags(task),
            data={"task": task, "doc_id": number},
            choices=tuple(choices),
            identity=doc_identity(doc, target),
        )

    def _tags(self, task: str) -> tuple[str, ...]:
        """A run sums all its parts in one way, so an inner group that is summed in another is not shown."""
        return tuple(
            name
            for name, group in self.groups.items()
            if name != self.name and task in group.tasks and group.by_size
            if all(self.by_size.get(metric, True) == flag for metric, flag in group.by_size.items())
        )


def doc_identity(doc: Any, target: Any) -> str:
    return fingerprint([_as_logged(doc), str(target)])


def scoring_identity(configs: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """What makes scores comparable, from each task's settings as lm-eval writes them out."""
    scoring = {name: [config.get(key) for key in _SCORING_KEYS] for name, config in configs.items()}
    return {"scoring": re.sub(r" at 0x\w+", "", json.dumps(_as_logged(scoring), sort_keys=True))}


def choices_in(arguments: Sequence[Sequence[Any]]) -> list[str]:
    """What differs between a document's requests, for showing: the continuations, or the contexts' ends."""
    pairs = [each for each in arguments if len(each) == 2 and isinstance(each[1], str)]
    # Mutual information asks for each choice a second time, with no context.
    pairs = [each for each in pairs if each[0]] or pairs
    if len(pairs) < 2:
        return []
    if len({context for context, _ in pairs}) == 1:
        return [continuation.strip() for _, continuation in pairs]
    return [(context + continuation).rsplit("\n", 1)[-1] for context, continuation in pairs]


def shown(
    item: Item, logprobs: Sequence[float], filtered: Mapping[str, Sequence[Any]]
) -> tuple[str, dict[str, Any]]:
    """The reason and the details of a score: what the model picked, or what each filter read."""
    if choices := item.choices:
        picked = choices[likeliest(logprobs[: len(choices)])[0]]
        return f'picks "{picked}"', {"output": picked}
    read = [f'{name} reads "{found[0]}"' for name, found in filtered.items() if name != "none"]
    return "; ".join(read), {}


def metric_name(metric: str, filter_name: str) -> str:
    return metric if filter_name == "none" else f"{metric},{filter_name}"


def _expected(target: str, choices: Sequence[str]) -> tuple[str, ...]:
    """A sample file holds each target as text, even a list or the position of a choice."""
    targets = [target]
    if target.startswith("[") and target.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError):
            targets = [str(each) for each in ast.literal_eval(target)]
    by_position = {str(position): choice for position, choice in enumerate(choices)}
    return tuple(by_position.get(each, each) for each in targets)


def _as_logged(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))
