"""`harness check`."""

import logging
from typing import Annotated, Any

from cyclopts import Parameter

from harness import flags
from harness.comparison import markdown_summary, markdown_text
from harness.files import replacing
from harness.reporting import failure_line
from harness.terminal import print_json, print_line, print_table
from harness_plugins.check import api
from harness_plugins.check.results import CheckResult

log = logging.getLogger(__name__)

Several = Annotated[list[str] | None, Parameter(consume_multiple=1)]


@flags.command_for(api.check)
def check(
    model: str,
    /,
    *,
    data: str | None = None,
    general: Several = None,
    train: Several = None,
    fail_if_worse: flags.Switch = False,
    summary: flags.Summary = None,
    json: flags.Json = False,
    **options: Any,
) -> int:
    """Compare a fine-tuned model with its base: what it learnt, what it forgot, and how it behaves.

    Args:
        model: A checkpoint, a LoRA adapter or any other model spec.
        fail_if_worse: Exit with 3 unless every task is shown to have lost no more than the margin.
    """
    result = api.check(model, data=data, general=general or (), train=train or (), **options)
    if summary:
        answers = "".join(
            f"**{question}** {markdown_text(answer)}\n\n" for question, answer in result.answers()
        )
        text = f"## Check of {markdown_text(result.model)}\n\n{answers}{markdown_summary(result.deciding)}"
        with replacing(summary) as file:
            file.write(text.encode())
    print_json(_as_json(result)) if json else _print(result)
    failed = [run for run in result.runs if run.summary.failed]
    for run in failed:
        log.warning("%s", failure_line(run))
    for each in result.failures if fail_if_worse else ():
        log.warning("Failed: %s on %s is not shown to be within the margin.", each.metric, each.task)
    return 3 if fail_if_worse and result.failures else int(bool(failed))


def _as_json(result: CheckResult) -> dict[str, Any]:
    areas = {"domain": [*result.domain, *result.rag], "general": result.general}
    return {
        **{name: part for name, part in vars(result).items() if name not in (*areas, "rag")},
        "comparisons": [{**vars(each), "area": area} for area, found in areas.items() for each in found],
        "leaked": len(result.contamination.leaked) if result.contamination else None,
        "passes": not result.failures,
        "runs": [run.as_json() for run in result.runs],
    }


def _print(result: CheckResult) -> None:
    print_line(f"{result.model} against {result.base}\n")
    columns = [
        "Task",
        "Metric",
        "Base",
        "Model",
        "Difference",
        "95% confidence interval",
        "p",
        "Verdict",
        "Items",
    ]
    print_table(columns, ([each.task, each.metric, *each.figures(), each.n] for each in result.deciding))
    for question, answer in result.answers():
        print_line(f"{question} {answer}")
    if result.questions:
        print_line(f"\nThe test items were made from your documents. Review them in {result.questions}")
    print_line(f"\nReport: {result.report}")
