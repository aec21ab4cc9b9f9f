"""`harness eval --ray`. This is imported at every start, so it only names things."""

from harness import Entries, hookimpl


@hookimpl
def harness_eval_options() -> Entries:
    return {"ray": f"{__name__}.options:RayOptions"}
