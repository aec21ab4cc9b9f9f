"""The tasks that a name, a pattern or a file stands for."""

import fnmatch
from functools import partial
from pathlib import Path

from harness import InputError, Preset, preset
from harness_plugins.lm_eval import PREFIX, catalogue
from harness_plugins.lm_eval.loading import inside_lm_eval
from harness_plugins.lm_eval.task_files import is_yaml
from harness_plugins.lm_eval.tasks import build


def factories(names: str) -> dict[str, Preset]:
    """By the names of their runs. No data is read until one is called."""
    if not names.strip(", "):
        raise InputError(f"{PREFIX} names no task. Add one, as in {PREFIX}arc_easy.")
    if is_yaml(names):
        sources = {_name_in(names): str(Path(names).resolve())}
    else:
        index = catalogue.built_in()
        patterns = filter(None, map(str.strip, names.split(",")))
        # A name that is not found may yet be in an include_path, which only the factory is given.
        matched = (name for each in patterns for name in sorted(fnmatch.filter(index, each)) or [each])
        sources = {name: name for each in matched for name in catalogue.scored_apart(each, index)}
    return {
        PREFIX + name: preset(partial(build, source), f"{name}, as lm-eval asks and scores it.")
        for name, source in sources.items()
    }


def _name_in(file: str) -> str:
    with inside_lm_eval(file):
        config = catalogue.settings(file)
    if not isinstance(name := config.get("group") or config.get("task"), str):
        raise InputError(f"{file} has no name. Add a line such as `task: my_task`, or `group:` for a list.")
    return name
