"""Compares formulas through math-verify, in a process of its own: this file, run as a script.

math-verify's own time limit is a signal, which works only in the main thread. On Windows it starts a process
from a local function, which cannot be pickled, so no formula is read. Here the limit ends the process.
"""

import atexit
import json
import re
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from subprocess import DEVNULL, PIPE, Popen

TIME_LIMIT = 10.0  # Seconds for one comparison.
_FUNCTIONS = "pi|sin|cos|tan|log|ln|exp"
_COMMAND = re.compile(rf"\\(?:begin|end|text\w*|mathrm)\{{[^{{}}]*\}}|\\[A-Za-z]+|\b(?:sqrt|{_FUNCTIONS})\b")
_WORD_OR_TIME = re.compile(r"[^\W\d_]{3}|\d ?[ap]m\b")
_OPERATION = re.compile(
    r"\\[A-Za-z]|[\^=√π∞]|[\w)] ?[+*×÷<>] ?[\w(]|[a-z)] ?[-/] ?[\d(]"
    r"|[\d)] ?[-/] ?[a-z(]|\d(?:[a-z](?!\d)|\((?![a-z]\)))|sqrt|^[(\[].*\d.*,.*[)\]]$"
)
_MARKED = re.compile(
    r"(?s)\$\$?([^$]+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]|(?:\b(?:is|are|get)|[:是为])((?:(?! is )[^:$\n])+)$"
)
_TO_LATEX = (
    (r"(?:(?<!\\)sqrt|√) ?(?:\(([^()]*)\)|(\w+))", r"\\sqrt{\1\2}"),
    (rf"(?<![\\a-z])({_FUNCTIONS})\b", r"\\\1 "),
    (r"(?:\^|\*\*)(?:\(([^()]*)\)|(-?\d+))", r"^{\1\2}"),
    (r"\\[()\[\]]|(?<!\\)\$", ""),
    *zip("π∞×·÷", (r"\\pi ", r"\\infty ", r"\\times ", r"\\times ", "/"), strict=True),
)
_lock = threading.Lock()
_workers: list[Popen[str]] = []


def is_formula(text: str) -> bool:
    """Whether a text is mathematical notation, with no words in it."""
    return not _WORD_OR_TIME.search(_COMMAND.sub("", text)) and bool(_OPERATION.search(text.strip("$.")))


def last_formula(text: str) -> str:
    """The text if it is a formula, or else the last one that it sets apart."""
    marked = [] if is_formula(text) else _MARKED.findall(text[-2000:])
    return (max(marked[-1]) if marked else text).strip(" .$\n")


@lru_cache(maxsize=4096)
def compare(*texts: str) -> tuple[bool, float | None, float | None] | None:
    """Whether two formulas are equivalent, and the value of each that is a number. None if time ran out."""
    for pattern, replacement in _TO_LATEX:
        texts = tuple(re.sub(pattern, replacement, each).strip(" .\n") for each in texts)
    with _lock:
        if not _workers:
            command = [sys.executable, "-P", __file__]
            _workers.append(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True))
            if not _exchange(("1", "1"), 30 * TIME_LIMIT):  # The first waits for the imports.
                raise RuntimeError("math-verify did not start. Install it again with pip.")
        return tuple(json.loads(line)) if (line := _exchange(texts, TIME_LIMIT)) else None


def _exchange(texts: tuple[str, ...], seconds: float) -> str:
    worker, line = _workers[0], ""
    timer = threading.Timer(seconds, worker.kill)
    timer.start()
    try:
        print(json.dumps(texts), file=worker.stdin, flush=True)
        return (line := worker.stdout.readline() if worker.stdout else "")
    finally:
        timer.cancel()
        if not line:  # Also after Ctrl-C, or its late reply would be taken for the next one.
            _stop()


@atexit.register
def _stop() -> None:
    while _workers:
        with suppress(OSError), _workers.pop() as worker:
            worker.kill()


if __name__ == "__main__":
    from math_verify import LatexExtractionConfig, parse, verify

    for request in sys.stdin:
        boxed = [rf"$\boxed{{{each}}}$" for each in json.loads(request)]
        parsed = [parse(each, [LatexExtractionConfig()], parsing_timeout=0) for each in boxed]
        values: list[float | None] = [None, None]
        for number, each in enumerate(parsed):
            with suppress(Exception):  # sympy has many ways to say that this is no real number.
                values[number] = float(each[0].doit())
        print(json.dumps([bool(verify(*parsed, timeout_seconds=None)), *values]), flush=True)
