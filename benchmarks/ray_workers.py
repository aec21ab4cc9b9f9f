"""One one-core Ray worker against two, and the driver's limit with a model that costs nothing.

Usage: python benchmarks/ray_workers.py [ITEMS] [FREE_ITEMS]
"""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import harness

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Free:
    supports = ("generate",)

    def __init__(self, name: str) -> None:
        pass

    def identity(self) -> dict[str, str]:
        return {}

    def answer(self, requests: Sequence[harness.Request]) -> Iterator[tuple[int, harness.Result]]:
        for position in range(len(requests)):
            yield position, harness.Output("Rome")


@harness.hookimpl
def harness_adapters() -> dict[str, object]:
    return {"free": Free}


def main(items: int = 400, free_items: int = 50_000) -> None:
    harness.load_plugin(__file__)
    with TemporaryDirectory() as folder:
        spread = {"ray": True, "ray_cpus": 1, "fresh": True, "runs": folder}
        seconds = {}
        for workers in (1, 2):
            [run] = harness.evaluate("askhist_cloze", MODEL, limit=items, ray_workers=workers, **spread)
            seconds[workers] = run.summary.seconds.model
            print(
                f"{workers} workers: {seconds[workers]:.1f} s, accuracy {run.metrics['accuracy'].value:.4f}"
            )
        print(f"Two workers are {seconds[1] / seconds[2]:.2f}x one.")

        data = Path(folder, "questions.csv")
        data.write_text(
            "question,expected\n" + "".join(f"Where is city {n}?,Rome\n" for n in range(free_items))
        )
        start = time.perf_counter()
        [run] = harness.evaluate("short_qa", "free", data=data, ray_workers=1, **spread)
        whole = time.perf_counter() - start - run.summary.seconds.load
        print(f"The driver takes {free_items / run.summary.seconds.model:,.0f} items a second from workers,")
        print(f"and {free_items / whole:,.0f} a second with reading and scoring.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
