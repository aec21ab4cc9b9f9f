"""Curating a generated dump. An item is a comment, and size 50 is five million of them.

Like Pushshift's, the dump is packed with a 2 GiB window and long-range matches, and its rows have about
1 kB. Two in five comments are top-level, and most threads pass the filters.
"""

import json
import random
import re
from collections.abc import Iterator

import zstandard

from benchmarks.case import Case, sermon_passages
from benchmarks.ours import time_operation
from benchmarks.results import Aim, Result

COMMENTS_TO_A_THREAD = 25
OPEN_THREADS = 2000
UNUSED_FIELDS = json.dumps({f"field_that_is_not_read_{n}": None for n in range(14)})[1:-1]


def _write_dumps(case: Case, comments: int) -> None:
    chance, threads = random.Random(case.seed), comments // COMMENTS_TO_A_THREAD + 1
    prose = " ".join(chance.choices(re.findall("[A-Za-z]+", " ".join(sermon_passages(1000))), k=3_000_000))

    def text(size: int) -> str:
        start = chance.randrange(len(prose) - size)
        return prose[start : start + size]

    with (case.folder / "submissions.ndjson").open("w") as file:
        for n in range(threads):
            row = {"id": f"{n:x}", "title": f"Why {text(80)}?", "selftext": text(200), "score": n % 40}
            print(json.dumps(row), file=file)
    settings = zstandard.ZstdCompressionParameters.from_level(1, window_log=31, enable_ldm=True)
    packer = zstandard.ZstdCompressor(compression_params=settings)
    with zstandard.open(case.folder / "comments.zst", "wt", cctx=packer) as file:
        for n in range(comments):
            thread = f"t3_{(n // COMMENTS_TO_A_THREAD + chance.randrange(OPEN_THREADS)) % threads:x}"
            parent = thread if n % 5 < 2 else f"t1_{n - 1:x}"
            body = text(50 + n % 600) + (" &amp; see /u/someone_else" if n % 21 == 0 else "")
            file.write(
                f'{{"id": "{n:x}", "link_id": "{thread}", "parent_id": "{parent}", "body": "{body}", '
                f'"author": "user_{chance.randrange(10**6)}", "score": {int(chance.expovariate(0.15))}, '
                f'"created_utc": "{1_500_000_000 + n}", {UNUSED_FIELDS}}}\n'
            )


def measure(case: Case) -> Iterator[Result]:
    comments = case.count(100_000)
    _write_dumps(case, comments)
    ours = time_operation(case, "curate reddit", *case.folder.iterdir(), out="out")
    rate = (comments + comments // COMMENTS_TO_A_THREAD) / ours.first.seconds
    # zstd's window takes up to 2,048 MiB of these.
    aims = [Aim("rows a second:", rate, "least", 50_000), Aim("MiB:", ours.first.peak_mib, "most", 2560)]
    yield Result("reddit", comments, ours, aims=aims if comments >= 1_000_000 else [])
