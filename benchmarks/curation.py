"""The speed and memory of `harness curate reddit` and `harness overlap`.

    python benchmarks/curation.py reddit [--comments 5000000]
    python benchmarks/curation.py overlap

The dump is generated and then deleted. Like Pushshift's, it is packed with a 2 GiB window and long-range
matches, and its rows have about 1 kB. Two in five comments are top-level, and most threads pass the filters.
Overlap seeks the bundled cloze items in the sermons of $HARNESS_TEST_DATA, once and ten times over.
"""

import argparse
import json
import os
import random
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import zstandard
from side_by_side.commands import measure

from harness_plugins.curation.vocabulary import tags

HARNESS = [sys.executable, "-m", "harness"]
COMMENTS_TO_A_THREAD = 25
OPEN_THREADS = 2000
UNUSED_FIELDS = json.dumps({f"field_that_is_not_read_{n}": None for n in range(14)})[1:-1]


def write_dumps(folder: Path, comments: int) -> None:
    chance, threads = random.Random(0), comments // COMMENTS_TO_A_THREAD
    prose = " ".join(chance.choices([word for word in tags() if word.isalpha()], k=3_000_000))

    def text(size: int) -> str:
        start = chance.randrange(len(prose) - size)
        return prose[start : start + size]

    with (folder / "submissions.ndjson").open("w") as file:
        for n in range(threads):
            row = {"id": f"{n:x}", "title": f"Why {text(80)}?", "selftext": text(200), "score": n % 40}
            print(json.dumps(row), file=file)
    settings = zstandard.ZstdCompressionParameters.from_level(1, window_log=31, enable_ldm=True)
    packer = zstandard.ZstdCompressor(compression_params=settings)
    with zstandard.open(folder / "comments.zst", "wt", cctx=packer) as file:
        for n in range(comments):
            thread = f"t3_{(n // COMMENTS_TO_A_THREAD + chance.randrange(OPEN_THREADS)) % threads:x}"
            parent = thread if n % 5 < 2 else f"t1_{n - 1:x}"
            body = text(50 + n % 600) + (" &amp; see /u/someone_else" if n % 21 == 0 else "")
            file.write(
                f'{{"id": "{n:x}", "link_id": "{thread}", "parent_id": "{parent}", "body": "{body}", '
                f'"author": "user_{chance.randrange(10**6)}", "score": {int(chance.expovariate(0.15))}, '
                f'"created_utc": "{1_500_000_000 + n}", {UNUSED_FIELDS}}}\n'
            )


def report(name: str, command: list[object], count: float, unit: str) -> str:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = measure([*HARNESS, *command])
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(
        f"{name}: {done.seconds:.1f} s, {cpu:.1f} CPU s, {count / cpu:,.0f} {unit} a CPU second, "
        f"peak {done.peak_mib:,.0f} MiB"
    )
    return done.stdout


def reddit(comments: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, or the packer's window would count in the peak of the one we start.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_dumps, folder, comments).result()
        rows = comments + comments // COMMENTS_TO_A_THREAD
        command = ["curate", "reddit", *folder.iterdir(), "--out", folder / "out"]
        print(report(f"{comments:,} comments", command, rows, "rows"))


def overlap() -> None:
    sermons = Path(os.environ["HARNESS_TEST_DATA"]) / "sermons" / "spurgeon"
    size = sum(file.stat().st_size for file in sermons.iterdir())
    for times in (1, 10):
        command: list[object] = ["overlap", "--task", "askhist_cloze", "--train", *[sermons] * times]
        report(f"{times * size / 1e6:.1f} MB", command, times * size / 1e3, "kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["reddit", "overlap"])
    parser.add_argument("--comments", type=int, default=5_000_000)
    arguments = parser.parse_args()
    reddit(arguments.comments) if arguments.what == "reddit" else overlap()
