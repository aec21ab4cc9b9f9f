"""`harness rescore`."""

from typing import Any

from harness import flags
from harness.errors import InputError
from harness.reporting import report
from harness.rescoring import rescore
from harness.store.run import DEFAULT_RUNS, find_run


@flags.command_for(rescore)
def command(*run: str, runs: flags.Runs = DEFAULT_RUNS, json: flags.Json = False, **options: Any) -> int:
    """Score stored outputs again, without the model, against the expected answers that the data file has now.

    -T scorers=NAME adds a scorer, and -T only_scorers=NAME drops the others.

    Args:
        run: A run's id, a unique prefix of it, its folder, or its model's name.
    """
    if not run:
        raise InputError("Name a run to score again. `harness show` lists them.")
    found = [find_run(name, runs) for name in run]
    done = [rescore(each, **options) for each in found]
    return report(done, json)
