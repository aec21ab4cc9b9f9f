"""The three tasks of the poster on Chinese state-owned assets and enterprises. Its own sets are private."""

from typing import Any

from harness import preset
from harness_tasks.bundled import bundled

_BUNDLED = "The 100 bundled items are model-written."


def _data(name: str) -> dict[str, Any]:
    return {"data": bundled(name), "shots_data": bundled(f"{name}_train").source}


soae_classification = preset(
    "classify", f"Label Chinese news of state-owned enterprises. {_BUNDLED}", **_data("soae_classification")
)
soae_extraction = preset(
    "extract",
    f"Extract fields from Chinese news of state-owned enterprises. {_BUNDLED}",
    **_data("soae_extraction"),
)
soae_qa = preset(
    "open_qa",
    f"Open Chinese questions on the rules for state assets, by BLEU, ROUGE and correctness. {_BUNDLED}",
    only_scorers=["overlap", "correctness"],
    **_data("soae_qa"),
)
