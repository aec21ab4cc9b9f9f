import json
from pathlib import Path

import pytest

from harness.matching import match


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("matching/cloze_cases", 72 / 74),
        ("matching/evouna_nq", 0.91),
        ("matching/evouna_tq", 0.96),
        ("grading/gsm8k", 0.99),
        ("grading/bbh", 0.99),
        ("grading/math", 0.98),
        ("grading/financebench", 0.85),
    ],
)
def test_verdicts_agree_with_the_labels_and_accept_few_wrong_answers(public_data, name, least):
    with (public_data / f"{name}.jsonl").open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row.get("numeric", True)]
    pairs = []
    for row in rows:
        expected = [row["expected"]] if isinstance(row["expected"], str) else row["expected"]
        start = row.get("answer_start", "")
        verdict = match(
            row["output"], expected, question=row["question"], answer_start=start, cloze=bool(start)
        )
        pairs.append((row["correct"], verdict.correct))
    assert sum(label == verdict for label, verdict in pairs) / len(pairs) >= least
    assert pairs.count((False, True)) <= 0.08 * sum(not label for label, _ in pairs)


def test_rules_alone_accept_few_wrong_answers_from_five_domains():
    """The items are model-written and model-labelled, and the rules were fitted to them."""
    lines = (Path(__file__).parents[1] / "grading" / "domain_answers.jsonl").read_text(encoding="utf-8")
    rows = [row for row in map(json.loads, lines.splitlines()) if row["kind"] == "short"]
    right, wrong = (
        sum(match(row[side], [row["expected"]], question=row["question"]).correct for row in rows)
        for side in ("right", "wrong")
    )
    assert right >= 82 and wrong <= 4
