"""The three tasks of the poster on Chinese state-owned assets and enterprises. Its own sets are private."""

from typing import Any

from harness import preset
from harness_tasks.bundled import bundled

_BUNDLED = "The sample data is model-written."


def _data(name: str) -> dict[str, Any]:
    return {"data": bundled(name), "shots_data": bundled(f"{name}_train").source}


soae_classification = preset(
    "classify",
    f"Classify Chinese news on state-owned enterprises. {_BUNDLED}",
    **_data("soae_classification"),
)
soae_extraction = preset(
    "extract",
    f"Extract fields from Chinese news on state-owned enterprises. {_BUNDLED}",
    **_data("soae_extraction"),
)
soae_qa = preset(
    "open_qa",
    f"Chinese questions on state assets, by ROUGE and correctness. {_BUNDLED}",
    only_scorers=["overlap", "correctness"],
    **_data("soae_qa"),
)
