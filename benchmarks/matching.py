"""Agreement with people, and speed, of the answer matcher beside substring matching.

    HARNESS_TEST_DATA=FOLDER python benchmarks/matching.py [--errors]

A hash of the question puts about 60% of each EVOUNA file in the part that the rules were tuned on.
`--errors` lists the disagreements of that part only, so that the rest stays unseen.
"""

import argparse
import json
import os
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.matching import Verdict, match

Row = dict[str, Any]


def load(name: str) -> list[Row]:
    path = Path(os.environ["HARNESS_TEST_DATA"], "matching", f"{name}.jsonl")
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
    return [
        row | {"expected": [row["expected"]]} if isinstance(row["expected"], str) else row for row in rows
    ]


def part(row: Row) -> str:
    return "tuning" if "answer_start" in row or zlib.crc32(row["question"].encode()) % 5 < 3 else "held out"


def matcher(row: Row) -> Verdict:
    start = row.get("answer_start", "")
    return match(
        row["output"], row["expected"], question=row["question"], answer_start=start, cloze=bool(start)
    )


def substring(row: Row) -> Verdict:
    return Verdict(any(answer.lower() in row["output"].lower() for answer in row["expected"]), "")


def report(name: str, judge: Callable[[Row], Verdict], *, errors: bool) -> None:
    rows = load(name)
    began = time.perf_counter()
    verdicts = [judge(row) for row in rows]
    print(f"{name}, {judge.__name__}: {len(rows) / (time.perf_counter() - began):,.0f} verdicts a second")
    for wanted in ("tuning", "held out", "all"):
        pairs = [
            (row, each) for row, each in zip(rows, verdicts, strict=True) if wanted in (part(row), "all")
        ]
        if not pairs:
            continue
        agreed = sum(row["correct"] == each.correct for row, each in pairs)
        wrong = [each.correct for row, each in pairs if not row["correct"]]
        print(
            f"  {wanted:8}  agrees on {agreed} of {len(pairs)} ({agreed / len(pairs):.1%}),"
            f" accepts {sum(wrong)} of {len(wrong)} wrong answers ({sum(wrong) / len(wrong):.1%})"
        )
        for row, each in pairs if errors and wanted == "tuning" else ():
            if row["correct"] != each.correct:
                print(f"    {row['id']}  {row['output'][:80]!r}  {each.reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--errors", action="store_true", help="list the tuning part's disagreements")
    errors = parser.parse_args().errors
    for name in ("evouna_nq", "evouna_tq", "cloze_cases"):
        report(name, matcher, errors=errors)
        report(name, substring, errors=False)


if __name__ == "__main__":
    main()
