"""`harness rescore`."""

from harness import flags
from harness.errors import InputError
from harness.reporting import report
from harness.rescoring import rescore
from harness.store.run import DEFAULT_RUNS, find_run


def command(
    *run: str,
    task_option: flags.TaskOptions = (),
    device: flags.Device = None,
    base_url: flags.BaseUrl = None,
    runs: flags.Runs = DEFAULT_RUNS,
    json: flags.Json = False,
) -> int:
    """Score stored outputs again, without the model.

    -T scorers=NAME adds a scorer, and -T only_scorers=NAME drops the others.

    Args:
        run: A run's id, a unique start of it, its folder, or its model's name.
    """
    if not run:
        raise InputError("Name a run to score again. `harness show` lists them.")
    options = flags.pairs(task_option, "-T")
    found = [find_run(name, runs) for name in run]
    done = [rescore(each, task_options=options, device=device, base_url=base_url) for each in found]
    return report(done, json)
