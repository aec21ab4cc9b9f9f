"""What a model answered in one of our runs."""

from pathlib import Path

from side_by_side.workloads import Row, read_rows


def read_answers(run: Row) -> tuple[list[str], list[float]]:
    """The texts and the log-probabilities of a run that `--json` printed, in the order of its items."""
    path = Path(run["items"])
    outputs = {line["key"]: line["output"] for line in read_rows(path.with_name("outputs.jsonl"))}
    asked = [
        outputs[key] for line in read_rows(path.with_name("inputs.jsonl")) for key in line["keys"].values()
    ]
    texts = [output.get("text", "") for output in asked if not output.get("logprobs")]
    return texts, [logprob for output in asked for logprob in output.get("logprobs", ())]
