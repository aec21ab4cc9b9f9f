"""What the harness itself costs: runs of a model that takes no time, and commands that need none.

    python benchmarks/overhead.py [--items 10000 100000] [--task short_qa]

Times are those of whole processes, start-up included. This file is also the plugin that holds the model.
"""

import argparse
import compileall
import csv
import json
import random
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Any

import harness

HARNESS = [Path(sys.executable).with_name("harness")]
PLUGIN = Path(__file__).resolve()
API = """import harness, sys
plugin, task, data, runs = sys.argv[1:]
harness.load_plugin(plugin)
harness.evaluate(task, "free", data=data, runs=runs)"""
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


class Free:
    """Replies with the words that the question quotes."""

    supports = ("generate",)

    def __init__(self, name: str) -> None:
        self.name = name

    def identity(self) -> Mapping[str, Any]:
        return {"name": self.name}

    def answer(self, requests: Sequence[Any]) -> Iterator[tuple[int, harness.Output]]:
        for position, request in enumerate(requests):
            yield position, harness.Output(request.prompt.question.split('"')[1], tokens_in=20, tokens_out=4)


@harness.hookimpl
def harness_adapters() -> dict[str, Any]:
    return {"free": Free}


def write_questions(path: Path, count: int) -> None:
    """Names and years in 20 groups. A third of the replies are exact, a third wordy and a third wrong."""
    draw = random.Random(0)
    words = ["".join(draw.choices(SYLLABLES, k=3)).title() for _ in range(5000)]
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "question", "answer_start", "expected", "group"])
        for n in range(count):
            right, wrong = (
                " ".join(draw.choices(words, k=2)) if n % 4 else str(draw.randrange(800, 2000)) for _ in "ab"
            )
            reply = (right, f"It was {right}.", wrong)[n % 3]
            question = f'{"Who led" if n % 4 else "When was"} voyage {n}, if the log says "{reply}"?'
            rows.writerow([f"q{n}", question, "The answer is", right, f"group {n % 20}"])


def main() -> None:
    from side_by_side.commands import measure

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--task", choices=["short_qa", "askhist_cloze"], default="short_qa")
    options = parser.parse_args()

    # pip compiles what it installs, but not a checkout that it links to.
    for package in ("harness", "harness_adapters", "harness_leaderboard", "harness_plugins", "harness_tasks"):
        compileall.compile_dir(import_module(package).__path__[0], quiet=1)

    def evaluation(count: int, model: str = "free") -> list[object]:
        names = ["--task", options.task, "--model", model, "--data", f"{count}.csv"]
        return [*HARNESS, "eval", "--plugin", PLUGIN, *names, "--runs", f"runs-{count}", "--json"]

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print("| Items | Through | Seconds | ms an item | Peak MiB |\n|---|---|---|---|---|")
        for count in options.items:
            write_questions(Path(f"{count}.csv"), count)
            api = [sys.executable, "-c", API, PLUGIN, options.task, f"{count}.csv", f"api-{count}"]
            for name, command in {"the command": evaluation(count), "Python": api}.items():
                done = measure(command)
                figures = f"{done.seconds:.2f} | {1000 * done.seconds / count:.3f} | {done.peak_mib:.0f}"
                print(f"| {count:,} | {name} | {figures} |", flush=True)

        write_questions(Path("400.csv"), 400)
        a, b = (
            json.loads(measure(evaluation(400, model)).stdout)["runs"][0]["folder"]
            for model in ("free", "reference")
        )
        commands = {
            "--help": [*HARNESS, "--help"],
            "eval --help": [*HARNESS, "eval", "--help"],
            "list": [*HARNESS, "list"],
            "show": [*HARNESS, "show", "--runs", "runs-400"],
            "show RUN --wrong": [*HARNESS, "show", a, "--wrong"],
            "compare": [*HARNESS, "compare", a, b],
            "rescore": [*HARNESS, "rescore", a],
            "leaderboard": [*HARNESS, "leaderboard", "--runs", "runs-400", "--out", "site"],
            "eval, finished already": evaluation(400),
        }
        print("\n| Command, on runs of 400 items | Seconds, best of 2 |\n|---|---|")
        for name, command in commands.items():
            print(f"| {name} | {min(measure(command).seconds for _ in range(2)):.2f} |", flush=True)


if __name__ == "__main__":
    main()
