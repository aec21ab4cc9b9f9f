"""Our engine beside vLLM, on the same tokens, in float32 on the CPU. It needs the `vllm` tox environment.

    HARNESS_TEST_DATA=FOLDER python benchmarks/versus_vllm.py [WORKLOAD...] [--model NAME] [--size X]

vLLM runs behind our adapter: eagerly, on every core, with its prefix cache. Each engine gets one process
for all the workloads, so only the first pays for warming up. The exit status is 1 if the two disagree on
a text, or by more than 1e-3 on a log-probability (1e-5 of its size, for a whole text).
"""

import argparse
import contextlib
import io
import json
import math
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from side_by_side.answers import read_answers
from side_by_side.workloads import WORKLOADS, Row


def run_all(spec: str, names: list[str], size: float, folder: Path) -> list[Row]:
    from harness import open_model
    from harness.cli.main import main

    # While a model on the same weights waits, they stay loaded from one command to the next.
    waiting = open_model(spec, dtype="float32")
    runs = []
    for name in names:
        workload = WORKLOADS[name]
        command = ["eval", *workload.arguments(folder), "--limit", math.ceil(workload.items * size)]
        command += ["--model", spec, "--dtype", "float32", "--device", "cpu", "--runs", folder / "runs"]
        with contextlib.redirect_stdout(io.StringIO()) as out:
            if status := main([*map(str, command), "--json"]):
                raise RuntimeError(f"{name} on {spec} ended with {status}")
        runs += json.loads(out.getvalue())["runs"]
    del waiting
    return runs


def side(spec: str, names: list[str], size: float, folder: Path) -> list[Row]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run_all, spec, names, size, folder).result()


def report(name: str, ours: Row, theirs: Row) -> bool:
    a, b = ours["seconds"]["model"], theirs["seconds"]["model"]
    print(f"{name}, {ours['n']} items: {a:.2f} s in the model against {b:.2f}, {b / a:.2f}x")
    texts, logprobs = (
        list(zip(*pair, strict=True)) for pair in zip(read_answers(ours), read_answers(theirs), strict=True)
    )
    if texts:
        print(f"  {sum(x == y for x, y in texts)} of {len(texts)} texts are equal")
    if logprobs:
        x, y = max(logprobs, key=lambda pair: abs(pair[0] - pair[1]))
        print(f"  {len(logprobs)} log-probabilities differ by {abs(x - y):.1e} at most, at {x:.1f}")
    close = (math.isclose(x, y, abs_tol=1e-3, rel_tol=1e-5) for x, y in logprobs)
    return all(x == y for x, y in texts) and all(close)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--size", type=float, default=1, help="multiplies the number of items")
    parser.add_argument("--preload", help="LD_PRELOAD for vLLM, which asks for tcmalloc and libiomp5")
    options = parser.parse_args()
    names = options.workloads or ["cmmlu", "cloze", "perplexity"]
    if strangers := set(names) - set(WORKLOADS):
        parser.error(f"no workload is named {', '.join(strangers)}")

    with tempfile.TemporaryDirectory() as scratch:
        ours = side(options.model, names, options.size, Path(scratch))
        if options.preload:
            os.environ["LD_PRELOAD"] = options.preload
        theirs = side(f"vllm:{options.model}", names, options.size, Path(scratch))
        print(f"loading: {ours[0]['seconds']['load']:.1f} s against {theirs[0]['seconds']['load']:.1f}")
        agreed = [report(*each) for each in zip(names, ours, theirs, strict=True)]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
