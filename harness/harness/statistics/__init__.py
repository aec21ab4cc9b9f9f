"""Every interval and paired test, and the built-in formulas. Imported at each start, so it stays light."""

from harness.hooks import Entries, hookimpl


@hookimpl
def harness_formulas() -> Entries:
    names = ("mean", "ratio", "perplexity", "bleu", "f1", "macro_f1")
    return {name: f"harness.statistics.formulas:{name}" for name in names}
