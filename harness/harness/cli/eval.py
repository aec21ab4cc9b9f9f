"""`harness eval`."""

import inspect
import logging
from collections.abc import Sequence
from dataclasses import fields
from typing import Annotated, Any

from cyclopts import Parameter

from harness import flags
from harness.dry_run import Preview, preview
from harness.errors import InputError
from harness.evaluation import evaluate
from harness.planning.jobs import eval_option_classes, plan
from harness.reporting import report
from harness.store.run import Run
from harness.terminal import print_json, print_line

log = logging.getLogger(__name__)

Several = Annotated[list[str], Parameter(consume_multiple=1)]


@flags.command_for(plan)
def command(
    *,
    task: Several,
    model: Several,
    data: str | None = None,
    system: list[str] | None = None,
    dry_run: flags.Switch = False,
    json: flags.Json = False,
    **options: Any,
) -> int:
    """Run each task on each model. The same command resumes, and does only what is left.

    Args:
        dry_run: Show the first prompts as they would be sent, with token counts, and compute nothing.
    """
    for extension in [options.pop(name) for name in list(options) if name.startswith("extension_")]:
        for field in fields(extension) if extension else ():
            if (value := getattr(extension, field.name)) != field.default:
                options[field.name] = value
    options |= {"data": data, "system": system}
    previews = preview(task, model, **options) if dry_run else []
    done = [] if dry_run else evaluate(task, model, **options)
    if not dry_run:
        return report(done, json, _comparisons(done))
    if json:
        print_json({"previews": previews})
    else:
        _print_previews(previews)
    return 0


def _comparisons(runs: Sequence[Run]) -> list[Any]:
    by_task: dict[str, dict[str, Run]] = {}
    for run in runs:
        by_task.setdefault(run.task, {})[run.id] = run
    found: list[Any] = []
    for task, by_id in by_task.items():
        first, *others = by_id.values()
        rivals = []
        for other in others:
            from harness.comparison import compare, obstacle

            if reason := obstacle(first, other):
                log.warning("No verdict on %s for %s: %s", task, other.model, reason)
            else:
                rivals.append(other)
        try:
            found += compare(first, *rivals) if rivals else []
        except InputError as error:  # The runs are done, and must still be printed.
            log.warning("No verdict on %s: %s", task, error)
    return found


def _print_previews(previews: Sequence[Preview]) -> None:
    for each in previews:
        for prompt in each.prompts:
            tokens = prompt.error or (
                "tokens unknown" if prompt.tokens is None else f"{prompt.tokens} tokens"
            )
            print_line(f"--- {each.task} on {each.model}, item {prompt.id}: {tokens}\n{prompt.prompt}")
            if prompt.continuations:
                print_line("Scored: " + " | ".join(repr(text[:200]) for text in prompt.continuations))
        tokens_in = "unknown" if each.tokens_in is None else f"{each.tokens_in:,}"
        cost = "unknown" if each.max_cost is None else f"at most about {each.max_cost:.4f}"
        print_line(
            f"\n{each.task} on {each.model}: {each.n:,} items, {each.would_fail:,} of which would fail. "
            f"Tokens in: {tokens_in}. Tokens out: at most {each.max_tokens_out:,}. Cost: {cost}.\n"
        )


def _add_plugin_options() -> None:
    """Put each plugin's options in the signature that the parser reads."""
    own = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(
            f"extension_{number}",
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Parameter(name="*", negative_bool=())],
        )
        for number, kind in enumerate(eval_option_classes())
    ]
    command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}


_add_plugin_options()
