"""`harness show`."""

from typing import Any

from harness import flags
from harness.errors import InputError
from harness.reporting import print_breakdown, print_notes, print_runs
from harness.store.ratings import human_labels
from harness.store.records import ScoredItem
from harness.store.run import DEFAULT_RUNS, Run, find_run, list_runs
from harness.terminal import print_json, print_line

_FINDINGS = {"claims": "Claims", "answer_claims": "Its claims", "criteria": "Criteria"}


def command(
    run: str | None = None,
    /,
    *,
    wrong: flags.Switch = False,
    failed: flags.Switch = False,
    items: flags.Switch = False,
    limit: int | None = None,
    runs: flags.Runs = DEFAULT_RUNS,
    json: flags.Json = False,
) -> None:
    """Show every stored run, or one in full.

    Args:
        run: A run's id, a unique prefix of it, its folder, or its model's name.
        wrong: List the wrong answers, with the reasons. With no run named, those of the latest.
        failed: List the items that failed, with their errors.
        items: List every item.
        limit: List at most this many items.
    """
    if limit is not None and limit < 0:
        raise InputError(f"--limit is {limit}. Give a number from 0 up.")
    found = [find_run(run, runs)] if run is not None else list_runs(runs)
    if not found and not json:
        raise InputError(
            f"{runs} holds no runs. Make one with `harness eval`, or name their folder with --runs."
        )
    listed: list[ScoredItem] | None = None
    if found and (wrong or failed or items):
        found = found[-1:]
        listed = found[0].items(wrong=wrong, failed=failed)[:limit]
    calibration = None
    if run and found[0].finished and human_labels(found[0]):
        from harness.comparison import calibrate

        calibration = calibrate(found[0])
    if json:
        parts = {"runs": [each.as_json() for each in found], "items": listed, "calibration": calibration}
        print_json({name: part for name, part in parts.items() if part is not None})
    elif listed is None:
        print_runs(found, primary_only=not run)
        if run and found[0].finished:
            print_breakdown(found[0])
            print_notes(found[0])
        if calibration:
            print_line(calibration.sentence)
    else:
        for item in listed:
            _print_item(item, found[0])
        print_line(f"{len(listed)} of {found[0].summary.n} items of run {found[0].id}.")


def _finding(found: Any) -> str:
    """One of a grader's findings. Another scorer may keep anything under the same key."""
    if not isinstance(found, dict):
        return str(found)
    reason = f" ({found['reason']})" if found.get("reason") else ""
    return f"{found.get('verdict', '')}: {found.get('text', '')}{reason}"


def _print_item(item: ScoredItem, run: Run) -> None:
    primary = run.summary.primary
    fields = {
        "System": item.system,
        "Earlier": "\n".join(f"{turn.role}: {turn.as_text()}" for turn in item.history),
        "Asked": " ".join(filter(None, (item.question, item.answer_start))),
        "Tool use": "\n".join(f"{turn.role}: {turn.as_text()}" for turn in item.tool_turns),
        "Reasoning": item.reasoning,
        "Output": None
        if item.output is None
        else item.output.strip() or ("" if item.tool_calls else "(empty)"),
        "Tool calls": "\n".join(call.as_text() for call in item.tool_calls),
        "Expected": "\n".join(
            filter(None, [" | ".join(item.expected), *(call.as_text() for call in item.expected_calls)])
        ),
        "Reason": item.reason,
        **{title: "\n".join(map(_finding, item.details.get(key, ()))) for key, title in _FINDINGS.items()},
        "Error": item.error,
    }
    print_line(f"{item.id}  {primary} {item.scores[primary]:.4g}" if primary in item.scores else item.id)
    for name, text in fields.items():
        if text:
            print_line(f"  {name + ':':<12}" + text.replace("\n", "\n" + " " * 14))
    print_line()
