import json

import pytest

from harness.matching import match


@pytest.mark.parametrize(
    ("name", "least"), [("cloze_cases", 72 / 74), ("evouna_nq", 0.91), ("evouna_tq", 0.955)]
)
def test_verdicts_agree_with_the_labels_and_accept_few_wrong_answers(public_data, name, least):
    with (public_data / "matching" / f"{name}.jsonl").open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    pairs = []
    for row in rows:
        expected = [row["expected"]] if isinstance(row["expected"], str) else row["expected"]
        start = row.get("answer_start", "")
        verdict = match(
            row["output"], expected, question=row["question"], answer_start=start, cloze=bool(start)
        )
        pairs.append((row["correct"], verdict.correct))
    assert sum(label == verdict for label, verdict in pairs) / len(pairs) >= least
    assert pairs.count((False, True)) / sum(not label for label, _ in pairs) <= 0.08
