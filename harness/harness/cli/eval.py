"""`harness eval`."""

import inspect
from collections.abc import Sequence
from dataclasses import fields
from typing import Annotated, Any

from cyclopts import Parameter

from harness import flags
from harness.cli.compare import finish
from harness.dry_run import Preview, preview
from harness.errors import InputError
from harness.evaluation import run_plan
from harness.planning.plans import eval_option_classes, plan
from harness.reporting import report
from harness.terminal import print_json, print_line

Several = Annotated[list[str], Parameter(consume_multiple=1)]


@flags.command_for(plan)
def command(
    *,
    task: Several,
    model: Several,
    data: str | None = None,
    system: list[str] | None = None,
    fail_if_worse: flags.Switch = False,
    summary: flags.Summary = None,
    dry_run: flags.Switch = False,
    json: flags.Json = False,
    **options: Any,
) -> int:
    """Run each task on each model. Repeating a command resumes it, and reuses stored outputs.

    Args:
        fail_if_worse: Exit with 3 if a model is worse than the first. With --margin, exit with 3 unless
            any loss is shown to be smaller than the margin.
        dry_run: Show the first prompts as they would be sent, with token counts, and run no model.
    """
    for extension in [options.pop(name) for name in list(options) if name.startswith("extension_")]:
        for field in fields(extension) if extension else ():
            if (value := getattr(extension, field.name)) != field.default:
                options[field.name] = value
    options |= {"data": data, "system": system}
    if dry_run:
        previews = preview(task, model, **options)
        print_json({"previews": previews}) if json else _print_previews(previews)
        return 0
    planned = plan(task, model, **options)
    if (fail_if_worse or summary) and not all(job.compared for job in planned.jobs):
        flag = "--fail-if-worse" if fail_if_worse else "--summary"
        raise InputError(f"{flag} needs two models to compare. Name another, or add --with-base.")
    runs = run_plan(planned)
    if len(runs) == 1:
        return report(runs, json)
    from harness.comparison import against_baseline

    comparisons = against_baseline(runs, margin=options.get("margin"))
    status = report(runs, json, comparisons)
    gate = finish(comparisons, fail_if_worse, summary)
    compared = {each.b for each in comparisons}
    if fail_if_worse and (left := [run for run in runs if run.manifest.baseline and run.id not in compared]):
        raise InputError(
            f"--fail-if-worse has no verdict on {left[0].model}, for the reason above. Fix that first."
        )
    return gate or status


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
