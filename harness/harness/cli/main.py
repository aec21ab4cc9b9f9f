"""Starts a command, and turns whatever stops it into one line and an exit status."""

import argparse
import atexit
import errno
import logging
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from inspect import BoundArguments
from typing import Any

from harness.errors import InputError
from harness.hooks import Command
from harness.registry import DISTRIBUTION, Entry, load_plugin, registry
from harness.terminal import only_results, printable

_PACKAGES = ("harness", "harness_adapters", "harness_leaderboard", "harness_plugins", "harness_tasks")
_USAGE = """Usage: harness COMMAND [OPTIONS]

Find out whether adapting a language model to your domain worked.

Commands:
{commands}

Options for every command:
  --plugin FILE.py  Load a plugin that is not installed.
  --debug           Show tracebacks.
  --help            Show the command's options. With `eval --task NAME`, also that task's.

Try: harness eval --task askhist_cloze --model HuggingFaceTB/SmolLM2-135M-Instruct"""


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(self.format(record)), file=sys.stderr)


def main(arguments: Sequence[str]) -> int:
    """Run a command line. Its exit status is 0 done, 1 some items failed, 2 bad input, or 3 a failed gate."""
    common = argparse.ArgumentParser(
        prog="harness", add_help=False, allow_abbrev=False, usage=argparse.SUPPRESS
    )
    common.add_argument("--plugin", action="append", default=[])
    common.add_argument("--debug", action="store_true")
    options, rest = common.parse_known_args(arguments)
    for package in _PACKAGES:
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_Messages()], False
        logger.setLevel(logging.DEBUG if options.debug else logging.INFO)
    # When imported on a CPU with bfloat16, it advises trusting remote code for a kernel that we don't use.
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    try:
        with only_results():
            registry()
            for path in options.plugin:
                load_plugin(path)
        status = _dispatch(rest)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        again = "the same command without --fresh" if "--fresh" in rest else "the same command"
        print(f"Stopped. Finished work is saved, and {again} resumes from there.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 141
    except (InputError, OSError, MemoryError, UnicodeEncodeError) as error:
        if options.debug:
            raise
        message, status = _explained(error)
        print("Error:", printable(" ".join(message.splitlines())), file=sys.stderr)
        return status


def _explained(error: Exception) -> tuple[str, int]:
    match error:
        case MemoryError():
            return "Out of memory. Free some, or use fewer items or a smaller model.", 1
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return f"{error.strerror}. Free some space, and the same command resumes from here.", 1
        case OSError() if error.filename:
            return f"{error.filename}: {error.strerror}. Check the path and its permissions.", 2
        case UnicodeEncodeError():
            near = error.object[max(error.start - 40, 0) : error.end + 40]
            return f'"{near}" holds bytes that are not UTF-8. Retype it, or rename the file.', 2
    return str(error), 2


def _dispatch(arguments: Sequence[str]) -> int:
    commands = registry().entries("commands")
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help", "help"):
        lines = (f"  {each:<12} {entries[0].target.help}" for each, entries in commands.items())
        print(_USAGE.format(commands="\n".join(lines)))
        return 0
    if name == "--version":
        from importlib.metadata import version

        print(version(DISTRIBUTION))
        return 0
    function, bound = parse(arguments)
    # The parser's help and a third party's command give their results with a plain print.
    with only_results() if function.__module__.partition(".")[0] in _PACKAGES else nullcontext():
        status = int(function(*bound.args, **bound.kwargs) or 0)
    if name == "eval" and ("-h" in arguments or "--help" in arguments):
        from harness.cli.task_help import print_task_help

        with only_results():
            print_task_help(arguments)
    return status


def parse(arguments: Sequence[str]) -> tuple[Callable[..., Any], BoundArguments]:
    """The function that a command line calls, and its arguments."""
    entry = registry().entry("commands", name := arguments[0])

    from cyclopts import App, CycloptsError, Parameter

    command: Command = entry.target
    plain = Parameter(negative_iterable=(), negative_none=())
    app = App(name="harness", version_flags=(), default_parameter=plain, help_format="plaintext")
    app.command(Entry(name, command.target, entry.origin).load(), name=name)
    try:
        function, bound, _ = app.parse_args(list(arguments), print_error=False, exit_on_error=False)
    except CycloptsError as error:
        from harness.cli.mistakes import explain

        words = " ".join(error.command_chain or [name])
        raise InputError(f"{explain(error)} See `harness {words} --help`.") from None
    return function, bound


def _exit_at_once(status: Sequence[int]) -> None:
    if status:
        with suppress(OSError, ValueError):
            sys.stderr.flush()
        os._exit(status[0])


def run() -> None:
    """The `harness` command."""
    # Results get a stream of their own, in UTF-8 whatever the locale. What a library's compiled code or
    # child process prints joins the messages, and can't spoil --json.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    # Idle OpenMP threads spin 300,000 times by default, and so starve each other on a busy machine.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    exit_status: list[int] = []
    atexit.register(_exit_at_once, exit_status)
    status = main(sys.argv[1:])
    # Results that a closed pipe or a full disk refused would raise once more at the exit.
    with suppress(OSError):
        sys.stdout.close()
    # With torch and transformers imported, tearing the interpreter down takes about a second. Exit
    # handlers run last in, first out, so this one follows those of every library that the command used.
    exit_status.append(status)
    sys.exit(status)
