"""`harness import` and `harness lm_eval`."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from harness import InputError, flags
from harness.errors import require_extra
from harness.reporting import report
from harness.store import DEFAULT_RUNS
from harness.terminal import results_stream

_REPLACED_MODELS = ("harness", "hf", "hf-auto", "huggingface")


def import_(
    *path: Path, name: str | None = None, runs: flags.Runs = DEFAULT_RUNS, json: flags.Json = False
) -> int:
    """Turn lm-eval's results, with the samples that lie beside them, into runs.

    Args:
        path: A results file, or a folder that holds some, such as lm-eval's --output_path.
        name: What to call the model, in place of the name in the results.
    """
    from harness_plugins.lm_eval.importing import import_results

    return report(import_results(*path, name=name, runs=runs), json)


def lm_eval(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
    """Run lm-eval's own command, with our engine in the place of its `hf` model.

    Args:
        arguments: Whatever follows `lm_eval` in your command. `lm_eval run --help` lists them.
    """
    require_extra("lm-eval", "lm_eval")
    parser = argparse.ArgumentParser(prog="harness lm_eval", add_help=False, allow_abbrev=False)
    parser.add_argument("--model", "-M", default="hf")
    given, rest = parser.parse_known_args(arguments)
    if given.model not in _REPLACED_MODELS:
        raise InputError(f"Our engine takes the place of --model hf, not of {given.model}. Leave that out.")
    from lm_eval.__main__ import cli_evaluate

    import harness_plugins.lm_eval.model  # noqa: F401

    runs_a_model = bool(rest) and rest[0] not in ("ls", "validate")
    typed, sys.argv = sys.argv, ["lm_eval", *rest, *(["--model", "harness"] if runs_a_model else [])]
    try:
        # Its table is the result.
        with redirect_stdout(results_stream()):
            cli_evaluate()
    finally:
        sys.argv = typed
