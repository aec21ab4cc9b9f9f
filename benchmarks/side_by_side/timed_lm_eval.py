"""lm-eval's own command, which also writes its seconds in the model and its answers to a file.

python timed_lm_eval.py RECORD.json ARGUMENT...
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

from lm_eval.__main__ import cli_evaluate
from lm_eval.models.huggingface import HFLM

record: dict[str, Any] = {"seconds": 0.0, "texts": [], "logprobs": []}


def watch(name: str) -> None:
    method = getattr(HFLM, name)

    def watched(model: HFLM, requests: list[Any]) -> Any:
        start = time.perf_counter()
        answers = method(model, requests)
        record["seconds"] += time.perf_counter() - start
        kept = [answer[0] for answer in answers] if name == "loglikelihood" else answers
        record["texts" if name == "generate_until" else "logprobs"] += kept
        return answers

    setattr(HFLM, name, watched)


if __name__ == "__main__":
    path = Path(sys.argv.pop(1))
    for each in ("generate_until", "loglikelihood", "loglikelihood_rolling"):
        watch(each)
    cli_evaluate()
    path.write_text(json.dumps(record))
