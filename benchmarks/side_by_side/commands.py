"""Running a command to its end, and what it took."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Finished:
    stdout: str
    seconds: float
    peak_mib: float


def measure(command: Sequence[object]) -> Finished:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} ended with {process.returncode}:\n{err.read()[-3000:]}")
        # macOS counts bytes, and Linux kibibytes.
        return Finished(out.read(), seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
