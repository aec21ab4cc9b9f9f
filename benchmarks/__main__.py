"""Times each feature through the command and the Python API, beside its peer where it has one.

Most features draw their inputs from the public data in $HARNESS_TEST_DATA. A ratio is the peer's time
over ours. Growth is from the smallest size, in seconds in the model where there are any.
The exit status is 1 if a feature fails, or if its answers are not its peer's.
"""

import argparse
import json
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.case import Case, NotRunError, Row
from benchmarks.results import HEADER, Line, line_of, shown, summary

# Each is the function `measure` of its module in features/. Variants share a module.
WORKLOADS = ["cloze", "cmmlu", "choices", "squad", "perplexity", "long"]
WITH_MODEL = [
    *WORKLOADS,
    *("lm-eval-tasks", "vllm", "lora", "quantized", "large", "judge", "rag", "ray"),
    *("training", "callback", "study", "make-qa", "check"),
]
VARIANTS = {name: ("workloads", name) for name in WORKLOADS}
VARIANTS |= {f"verdict-{gap}": ("until_verdict", gap) for gap in ("clear", "close")}
FEATURES = [
    *WITH_MODEL,
    *("verdict-clear", "verdict-close", "gate", "servers", "encoders", "scorers", "matcher", "final-answers"),
    *("grader", "faithfulness", "tables", "conversations", "python-objects", "overhead", "start-up"),
    *("compare", "rescore"),
    *("leaderboard", "corpus", "search", "retrieval", "transcription", "reddit", "make-cloze", "overlap"),
]
PARTS = ("command", "api", "peer")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("features", nargs="*", metavar="FEATURE", help=f"all by default: {', '.join(FEATURES)}")
    add("--sizes", type=float, nargs="+", default=[1, 10], help="multiples of the usual items; 1 and 10")
    add("--model", nargs="+", default=["HuggingFaceTB/SmolLM2-135M-Instruct"], help="folders or hub names")
    add("--device", default="cpu")
    add("--dtype", default="float32", choices=["float32", "bfloat16", "auto"])
    add("--seed", type=int, default=0, help="draws the rows, subjects, sermons and passages")
    add("--json", type=Path, help="add each row to this file, as a line of JSON")
    add("--skip", nargs="+", default=[], metavar="PART[@SIZE]", help="command, api or peer, as in peer@10")
    add("--items", type=int, help="the items at size 1, in place of each feature's own number")
    add("--per-subject", type=int, help="the most CMMLU items of one subject; by default all that it has")
    add("--batch-sizes", type=int, nargs="+", default=[], help="those that the peer tries; its best counts")
    add("--stop", nargs="+", default=["\nQuestion:"], help="what ends an answer in `long`")
    add("--peer-commands", type=int, default=1, help="how many of `lora`'s eight adapters lm-eval runs")
    options = parser.parse_args(arguments)
    if strangers := set(options.features) - set(FEATURES):
        parser.error(f"no feature is named {', '.join(strangers)}")
    known = {*PARTS, *(f"{part}@{size:g}" for part in PARTS for size in options.sizes)}
    if strangers := set(options.skip) - known:
        parser.error(f"can't skip {', '.join(strangers)}; choose from {', '.join(sorted(known))}")
    if any({"command", "api"} <= skipped(options, size) for size in options.sizes):
        parser.error("skip the command or the API, not both")
    if min(options.sizes) <= 0:
        parser.error("sizes are above 0")
    return options


def skipped(options: argparse.Namespace, size: float) -> frozenset[str]:
    return frozenset(part for part in PARTS if {part, f"{part}@{size:g}"} & set(options.skip))


def measure(
    name: str, model: str, size: float, options: argparse.Namespace, done: list[Line]
) -> Iterator[Line]:
    with TemporaryDirectory() as folder:
        # Commands run in the scratch folder.
        place = str(Path(model).resolve()) if model and Path(model).exists() else model
        own: Row = {
            "folder": Path(folder).resolve(),
            "size": size,
            "model": place,
            "skipped": skipped(options, size),
        }
        case = Case(**{each.name: (vars(options) | own)[each.name] for each in fields(Case)})
        try:
            module, *variant = VARIANTS.get(name, (name.replace("-", "_"),))
            for result in import_module(f"benchmarks.features.{module}").measure(case, *variant):
                yield line_of(result, model, size, done)
        except NotRunError as absent:
            yield Line(name, model, size, "not run", [str(absent)])
        except Exception as error:
            traceback.print_exc()
            yield Line(name, model, size, "failed", f"{type(error).__name__}: {error}".splitlines()[-1:])


def main(arguments: Sequence[str] | None = None) -> int:
    options, lines = parse(arguments), list[Line]()
    settings = {name: getattr(options, name) for name in ("device", "dtype", "seed")}
    for model in [*options.model, ""]:
        names = [name for name in options.features or FEATURES if (name in WITH_MODEL) == bool(model)]
        if names:
            print(f"{model or 'No contestant'}: {options.device}, {options.dtype}, seed {options.seed}")
            print(HEADER, flush=True)
        for name in names:
            for size in sorted(options.sizes):
                for line in measure(name, model, size, options, lines):
                    lines.append(line)
                    print(shown(line), flush=True)
                    if options.json:
                        with options.json.open("a", encoding="utf-8") as file:
                            print(json.dumps(settings | asdict(line)), file=file)
    print(f"\n{summary(lines)}")
    return int(any(line.status in ("failed", "disagrees") for line in lines))


if __name__ == "__main__":
    sys.exit(main())
